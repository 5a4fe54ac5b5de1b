/* Checks whether memory still holds what a thread read from it. A difference points to a race. */
#pragma once

#include "analysis/cause/value_source.h"

/* Sets `input->history` and `input->now`. `read` is the input's value in the replay's graph. */
struct error *input_compare_with_memory(struct replay *replay, struct read_value read,
                                        struct cause_input *input);

/*
 * Reads the dump at `address` with the same width and signedness as `read`. `*held` is false if the
 * dump lacks those bytes.
 */
struct error *read_value_peek(const struct replay *replay, struct read_value read, uint64_t address,
                              bool *held, int64_t *value);
