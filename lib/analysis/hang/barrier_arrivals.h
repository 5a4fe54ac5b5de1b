/* Works out which threads of a block have arrived at each barrier, are missing, or have exited. */
#pragma once

#include "analysis/hang/waits.h"
#include "replay/disassembly.h"

/*
 * Fills in the block's `exited`, and the counts and `missing` set of each block or cluster barrier.
 * `answers` caches reachability results, so pass the same map for every block.
 */
struct error *barrier_arrivals_count(struct block_waits *block, struct disassembly *code,
                                     struct map *answers);
