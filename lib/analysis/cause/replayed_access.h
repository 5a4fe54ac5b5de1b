/* The addresses that a replayed warp gave the faulting instruction, pass by pass. */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"
#include "replay/replay.h"

/* A bulk or tensor copy is given as its first and its last element, both of the first lane. */
struct error *replayed_accesses_read(struct replay *replay, const struct address_rules *rules,
                                     size_t pass, struct warp_accesses *warp);

struct candidates candidates_none(const struct replay *replay, const struct address_rules *rules);

/* The accesses that these lanes made in the replay's last run. `pointer` is as in the struct. */
struct error *candidates_collect(struct replay *replay, const struct address_rules *rules,
                                 lane_set lanes, uint64_t pointer, struct candidates *candidates);

/* Of a tensor copy. The rank is 0 if the dump does not show the map. */
struct error *tensor_map_read(struct replay *replay, size_t pass, struct tensor_map *map,
                              struct cause_base *base);

/*
 * The first and last addresses within the tensor of each box that the copy moves: one, or the four
 * rows of a gather or a scatter. Returns how many addresses there are.
 */
size_t tensor_map_extents(const struct tensor_map *map, uint64_t ends[2 * TENSOR_ROWS]);
