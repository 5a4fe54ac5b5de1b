/* The addresses that a replayed warp gave the faulting instruction, pass by pass. */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"
#include "replay/replay.h"

/*
 * Fills `warp` with the accesses of one pass. A bulk or tensor copy appears as accesses to its
 * first and last elements, both attributed to the first lane.
 */
struct error *replayed_accesses_read(struct replay *replay, const struct address_rules *rules,
                                     size_t pass, struct warp_accesses *warp);

/* An empty set of candidates. It borrows `rules` and the replay's parameters. */
struct candidates candidates_none(const struct replay *replay, const struct address_rules *rules);

/*
 * Collects the accesses that `lanes` made in the replay's last run. `pointer` becomes
 * `candidates->pointer`.
 */
struct error *candidates_collect(struct replay *replay, const struct address_rules *rules,
                                 lane_set lanes, uint64_t pointer, struct candidates *candidates);

/* Reads the tensor map of a TMA copy. The rank is 0 if the dump does not show the map. */
struct error *tensor_map_read(struct replay *replay, size_t pass, struct tensor_map *map,
                              struct cause_base *base);

/*
 * Sets `ends` to the first and last address of each box that the copy moves, clipped to the tensor.
 * A plain copy has one box, and a gather or a scatter has four rows. Returns the number of
 * addresses.
 */
size_t tensor_map_extents(const struct tensor_map *map, uint64_t ends[2 * TENSOR_ROWS]);
