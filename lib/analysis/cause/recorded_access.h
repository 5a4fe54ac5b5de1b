/*
 * Recovers the addresses of a faulting warp from its recorded registers. This needs no replay, so
 * it also works if the kernel had run for too long, or if the dump lacks its launch.
 */
#pragma once

#include "analysis/cause/candidates.h"
#include "replay/replay.h"

/*
 * Fills `warp` with the addresses that the replay's warp gave the target instruction. Also sets
 * `candidates->incomplete` and `candidates->stale`.
 */
struct error *recorded_accesses_read(struct replay *replay, struct candidates *candidates,
                                     struct warp_accesses *warp);
