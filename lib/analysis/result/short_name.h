/* Demangled C++ names, cut down to what people read. */
#pragma once

#include "base/jsonfile.h"

#define SHORT_NAME_LENGTH 60

/*
 * Appends the name without template arguments, and without the parameters of enclosing functions.
 */
void name_append_bare(struct buffer *out, const char *name);

/*
 * Appends at most SHORT_NAME_LENGTH bytes that tell a function from its siblings, such as
 * "vectorized_elementwise_kernel<add, float>". `rules` are those of library_rules_load.
 */
void name_append_short(struct buffer *out, const char *name, const json_t *rules);
