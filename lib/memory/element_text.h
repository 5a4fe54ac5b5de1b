/* Formats one element of an array, given its raw bits, as text or as JSON. */
#pragma once

#include "base/element.h"
#include "base/text.h"

struct short_text format_element(const struct element_type *type, uint64_t bits);

/*
 * Prints floating-point types narrower than f32 with five digits, which is enough to tell any two
 * of their values apart.
 */
struct short_text format_element_briefly(const struct element_type *type, uint64_t bits);

/* The width of a column that holds most values of this type. */
int element_width(const struct element_type *type);

/* Emits a JSON number, or a string for NaN, the infinities and hexadecimal types such as x32. */
void emit_element(struct buffer *out, const char *key, const struct element_type *type,
                  uint64_t bits);
