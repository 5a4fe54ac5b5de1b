/* The bytes of a parameter as a number: by its type if that is known, and otherwise by a guess. */
#pragma once

#include "base/text.h"
#include "code/c_type.h"

/* `type` must have a name, and `bytes` must have its size. */
struct short_text number_by_type(struct scalar type, struct bytes bytes);

/*
 * Guesses the type of at most eight bytes. `use`, a set of enum word_use, takes precedence over
 * what the value looks like.
 */
struct short_text number_by_guess(struct bytes bytes, unsigned use);

/* Whether eight bytes of a struct look like one number rather than two, by their value alone. */
bool word_seems_one_number(uint64_t word);
