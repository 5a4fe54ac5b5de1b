/* One bad element, or many: how many of a warp's lanes, and of its index's neighbours, are bad. */
#pragma once

#include "analysis/cause/lane_access.h"
#include "analysis/cause/trail.h"

/* These need a cause with a pointer, an offset and a loaded index, which `read` stands for. */

struct error *spread_count_lanes(const struct trail *trail, const struct address_rules *rules,
                                 struct read_value read, struct cause *cause);

/* The index must be the cause's first input. */
struct error *spread_count_neighbours(const struct trail *trail, const struct address_rules *rules,
                                      struct cause *cause);
