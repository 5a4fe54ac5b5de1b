/* The one value that takes an address furthest from its pointer. */
#pragma once

#include "analysis/cause/value_source.h"

/*
 * Finds the loaded value that moves the address furthest; or the unknown one, if there is just one.
 * It leaves `index->rest` and, of an unknown value, `index->distance` to the caller.
 */
struct read_value index_find_loaded(const struct slice *address, struct read_value pointer,
                                    struct cause_index *index);

/* Works out the unknown value that was read, if only one value leads to `reached`. */
bool index_solve(const struct slice *address, struct read_value read, uint64_t reached,
                 int64_t *value);

/* Finds a value such as INT_MAX that the kernel itself came up with, and that explains `offset`. */
bool index_find_computed(const struct slice *address, uint64_t reached, int64_t offset,
                         struct cause_index *index);

/* The same where it is a term of a sum or a product that overflowed because of it. */
bool index_find_wrapped(const struct wrap *wrap, struct cause_index *index);
