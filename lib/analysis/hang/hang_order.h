/* Ranks the groups of a hang by how likely it is that the other groups wait for them. */
#pragma once

#include "analysis/hang/hang.h"

/* Sorts the groups and the map, and fills in the facts that depend on more than one block. */
struct error *hang_order(struct hang *hang);

int block_name_compare(const struct block_name *a, const struct block_name *b);
