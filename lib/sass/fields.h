/* Decodes an instruction's bits according to one row of the table. */
#pragma once

#include "sass/spelling.h"

/*
 * Returns false if the row does not fit; `instruction` and `spelling` then hold garbage. `on` is a
 * set with one architecture, such as SM90.
 */
bool fields_read(const struct field *fields, unsigned on, struct sass_instruction *instruction,
                 struct spelling *spelling);
