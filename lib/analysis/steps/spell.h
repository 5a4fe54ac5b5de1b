/* Formats terms as text. A term that is its own step appears in other terms only as its value. */
#pragma once

#include "analysis/steps/term.h"

/* Appends the formula of a term that is no load, wrap or choice: "blockIdx.x (2) × 128 + 5". */
void term_spell(const struct term *term, struct buffer *out);

/* Appends a term as it appears within another: its formula, or its value if it is a step. */
void term_spell_use(const struct term *term, struct buffer *out);

/* Appends the operands as a list: "a, b and c". */
void term_spell_operands(const struct term *term, struct buffer *out);

/* Whether a term is zero and would take steps to explain. A sum leaves such a term out. */
bool term_is_negligible(const struct term *term);

/* "43", "0x7f0ec7e00000", or for an unknown value its letter or "?". */
struct short_text term_spell_value(const struct term *term);
