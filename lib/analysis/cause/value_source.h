/* Finds where a replayed value came from, and names that place as a cudcore-mem location. */
#pragma once

#include "analysis/cause/cause.h"
#include "replay/replay.h"
#include "replay/slice.h"

#define MOST_SOURCES 64

/* A value of 32 or 64 bits that was read from a constant bank or from memory. */
struct read_value {
    const struct node *low, *high;
};

/*
 * Lists the values that a slice read, the latest first, and returns their count. The two words of a
 * 64-bit number count as one value.
 */
size_t slice_read_values(const struct slice *slice, struct read_value reads[MOST_SOURCES]);

bool read_value_is_known(struct read_value read);
int64_t read_value_number(struct read_value read);

/* What the slice would compute if `value` had been read instead. */
uint64_t read_value_try(const struct slice *slice, struct read_value read, uint64_t value);

/*
 * Whether adding n to the 64-bit value adds n to the address, as it does for a pointer. This must
 * hold whichever way unknown conditions went.
 */
bool read_value_moves_address(const struct slice *slice, struct read_value read);

/*
 * Finds the pointer that an address was computed from: the value for which read_value_moves_address
 * holds. If it holds for several, the only one that looks like a pointer is taken.
 */
struct error *source_of_address(struct replay *replay, const struct slice *address,
                                struct cause_base *base, struct read_value *read);

/* Sets `base->location` for a pointer that was read from `offset` in a constant bank. */
struct error *source_of_constant(struct replay *replay, unsigned bank, uint64_t offset,
                                 struct cause_base *base);

/* Describes a loaded value as an input. `*placed` is false if its address is unknown. */
struct error *source_of_load(struct replay *replay, struct read_value read,
                             struct cause_input *input, bool *placed);

/*
 * Sets `table` to the location of the parameter or variable that a value was read through. It is
 * empty if the value was read through any other pointer.
 */
struct error *source_of_table(struct replay *replay, struct read_value read,
                              struct short_text *table);
