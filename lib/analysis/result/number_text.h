/* The bytes of a parameter as a number: by its type if that is known, and otherwise by a guess. */
#pragma once

#include "base/text.h"

/* `type` is a scalar's, as c_type_scalar knows it, and `bytes` have its size. */
struct label number_by_type(const char *type, struct bytes bytes);

/* For at most eight bytes. `use` is a set of enum word_use, which decides before the value does. */
struct label number_by_guess(struct bytes bytes, unsigned use);

/* Whether eight bytes of a struct that no instruction explains look like one number, and not two.
 */
bool word_seems_one_number(uint64_t word);
