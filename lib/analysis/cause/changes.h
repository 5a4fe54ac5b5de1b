/* Whether memory still holds what a thread read from it. If it does not, there was a race. */
#pragma once

#include "analysis/cause/value_source.h"

/* Sets the `history` and `now` of an input that `read` stands for. */
struct error *input_compare_with_memory(struct replay *replay, struct read_value read,
                                        struct cause_input *input);

/* What the dump holds at `address`, taken as `read` took its own value. */
struct error *read_value_peek(const struct replay *replay, struct read_value read, uint64_t address,
                              bool *held, int64_t *value);
