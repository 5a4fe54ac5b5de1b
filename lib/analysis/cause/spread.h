/*
 * Tells one bad element from many, by counting the bad lanes of the warp and the bad neighbours of
 * the index in memory.
 */
#pragma once

#include "analysis/cause/lane_access.h"
#include "analysis/cause/trail.h"

/*
 * Both functions need a cause with a pointer, an offset and a loaded index. `read` is that index in
 * the replay's graph.
 */

struct error *spread_count_lanes(const struct trail *trail, const struct address_rules *rules,
                                 struct read_value read, struct cause *cause);

/* The index must be the cause's first input. */
struct error *spread_count_neighbours(const struct trail *trail, const struct address_rules *rules,
                                      struct cause *cause);
