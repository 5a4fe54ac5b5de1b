/* Where a replayed value came from, in the terms of cudcore-mem. */
#pragma once

#include "analysis/cause/cause.h"
#include "replay/replay.h"
#include "replay/slice.h"

#define MOST_SOURCES 64

/* A value of 32 or 64 bits that was read from a constant bank or from memory. */
struct read_value {
    const struct node *low, *high;
};

/* The values that a slice read, the latest first. The two words of a 64-bit number count once. */
size_t slice_read_values(const struct slice *slice, struct read_value reads[MOST_SOURCES]);

bool read_value_is_known(struct read_value read);
int64_t read_value_number(struct read_value read);

/* What the slice would compute if `value` had been read instead. */
uint64_t read_value_try(const struct slice *slice, struct read_value read, uint64_t value);

/* Whether the address moves as far as the value does, whichever way unknown conditions went. */
bool read_value_moves_address(const struct slice *slice, struct read_value read);

/*
 * The pointer that an address was computed from: the one value that moves the address by just as
 * much as it is moved itself, or of several the only one that looks like a pointer.
 */
struct error *source_of_address(struct replay *replay, const struct slice *address,
                                struct cause_base *base, struct read_value *read);

/* Sets the location of the pointer that lies at this place of a bank. */
struct error *source_of_constant(struct replay *replay, unsigned bank, uint64_t offset,
                                 struct cause_base *base);

/* False in `*placed` if it is not known where a loaded value lies. */
struct error *source_of_load(struct replay *replay, struct read_value read,
                             struct cause_input *input, bool *placed);

/* Where the parameter or variable points that a value was read through; else empty. */
struct error *source_of_table(struct replay *replay, struct read_value read,
                              struct short_text *table);
