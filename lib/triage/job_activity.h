/* What a rank was doing, in the terms by which ranks are compared. */
#pragma once

#include "analysis/result/report.h"
#include "base/hash.h"

/* A trap or an assert that ended a wait is no failure of the rank's own. */
bool report_has_timed_out(const struct report *report);
bool report_has_failed(const struct report *report);

/* Whether it is in a known collective, spins on a flag in global memory, or has timed out. */
bool report_awaits_peers(const struct report *report);

/* Equal for ranks that run the same kernels. One that only waits for another does not count. */
struct hash128 report_kernels_key(const struct report *report);

/* Equal for ranks of which none can be blamed for where it is. */
struct hash128 report_activity_key(const struct report *report);

/* Equal for ranks that are shown together: they failed alike, or wait alike. */
struct hash128 report_place_key(const struct report *report);

/* Equal for launches of one size; 0 if the other ranks need not launch the same. */
uint64_t report_launch_key(const struct report *report);
