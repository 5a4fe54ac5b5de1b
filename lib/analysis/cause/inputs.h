/*
 * Lists the loaded values that an address or a condition depends on, and picks the value at fault.
 */
#pragma once

#include "analysis/cause/trail.h"

/*
 * Fills in the cause's inputs. The value `at_fault`, if there is one, comes first. If that value
 * was itself read outside its buffer, the index that led there comes before it.
 */
struct error *inputs_list(struct trail *trail, const struct slice *slice,
                          struct read_value at_fault, struct cause *cause);

/*
 * The loaded value to blame for a condition: its only loaded value, or the only one that would
 * change the result if it were 0. The result is empty if there is neither.
 */
struct read_value inputs_find_failing(const struct slice *condition);
