/* Tells a pointer that moved with its target between two runs from a value that changed. */
#pragma once

#include "diff/comparison.h"
#include "diff/pointer_filter.h"

/* Whether two unequal words are pointers to the same thing, by the evidence of the dumps. */
struct error *words_relocated(struct comparison *comparison, uint64_t a, uint64_t b,
                              bool *relocated);

/* Like words_relocated, for words that are likely to be pointers. It accepts weaker evidence. */
struct error *pointers_relocated(struct comparison *comparison, uint64_t a, uint64_t b,
                                 bool *relocated);

/* Whether the driver could have mapped something at `address`, outside its pools. */
bool address_is_among_mappings(const struct side *side, uint64_t address);

/*
 * Returns a range that holds the upper half of every word of A that words_relocated can accept. A
 * must have regions.
 */
struct upper_halves relocation_range(const struct comparison *comparison);
