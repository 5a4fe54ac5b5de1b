/* Describes what a rank was doing, as tests and hash keys by which ranks can be compared. */
#pragma once

#include "analysis/result/report.h"
#include "base/hash.h"

/* A rank whose trap or assert ended a wait has timed out. It does not count as having failed. */
bool report_has_timed_out(const struct report *report);
bool report_has_failed(const struct report *report);

/* Whether it is in a known collective, spins on a global flag or seems to, or has timed out. */
bool report_awaits_peers(const struct report *report);

/* Equal for ranks that run the same kernels, ignoring any that only wait for a predecessor. */
struct hash128 report_kernels_key(const struct report *report);

/* Equal for ranks that do the same work, so that none can be blamed for being where it is. */
struct hash128 report_activity_key(const struct report *report);

/* Equal for ranks that are shown together: they failed alike, or wait alike. */
struct hash128 report_place_key(const struct report *report);

/* Equal for launches of one size. It is 0 if ranks may launch different sizes in a healthy job. */
uint64_t report_launch_key(const struct report *report);
