/* The loaded values that an address or a condition depends on, and which of them is at fault. */
#pragma once

#include "analysis/cause/trail.h"

/* Fills in the cause's inputs. The one `at_fault`, if there is one, comes first. */
struct error *inputs_list(struct trail *trail, const struct slice *slice,
                          struct read_value at_fault, struct cause *cause);

/* A loaded value that is part of an address, and how far it moves it. */
struct index {
    struct read_value read;
    uint64_t distance;
    int64_t scale;
};

/* The loaded value that moves the address furthest; or the unknown one, if there is just one. */
struct index inputs_find_index(const struct slice *slice, struct read_value pointer);

/* A condition's only loaded value, or the only one that would change its result by being 0. */
struct read_value inputs_find_failing(const struct slice *condition);
