/* Finds the index of an access: the value that moves its address furthest from its pointer. */
#pragma once

#include "analysis/cause/value_source.h"

/*
 * Finds the loaded value that moves the address furthest. If exactly one loaded value is unknown,
 * that value is taken instead, unless a known one leads beyond any buffer. The caller must set
 * `index->rest`, and also `index->distance` if the value is unknown.
 */
struct read_value index_find_loaded(const struct slice *address, struct read_value pointer,
                                    struct cause_index *index);

/*
 * Whether a known index is bad whatever else is added to it. A 64-bit value that moves the address
 * so far may be a pointer, so it counts only if it looks like garbage.
 */
bool index_is_beyond_any_buffer(const struct cause_index *index);

/*
 * Solves for the unknown value `read`, given that the address came out as `reached`. Returns false
 * unless only one value leads there.
 */
bool index_solve(const struct slice *address, struct read_value read, uint64_t reached,
                 int64_t *value);

/*
 * Finds a value such as INT_MAX that the kernel computed rather than loaded, and that explains
 * `offset`.
 */
bool index_find_computed(const struct slice *address, uint64_t reached, int64_t offset,
                         struct cause_index *index);

/* Like index_find_computed, for a value that is a term of the overflow `wrap` and caused it. */
bool index_find_wrapped(const struct wrap *wrap, struct cause_index *index);
