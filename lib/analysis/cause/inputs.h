/* The loaded values that an address or a condition depends on, and which of them is at fault. */
#pragma once

#include "analysis/cause/trail.h"

/*
 * Fills in the cause's inputs. The one `at_fault`, if there is one, comes first; unless it was read
 * outside its buffer, and the index that led there comes before it.
 */
struct error *inputs_list(struct trail *trail, const struct slice *slice,
                          struct read_value at_fault, struct cause *cause);

/* A condition's only loaded value, or the only one that would change its result by being 0. */
struct read_value inputs_find_failing(const struct slice *condition);
