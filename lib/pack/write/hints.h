/*
 * Hints let a new piece find archived pieces that are similar but not equal. A page's hint is its
 * offset in the dump, where the next run of the same program will have that page again. The hint of
 * a cubin's code comes from its first kernel's name, because instances of one template have names
 * with a common prefix. A hint of 0 means none.
 */
#pragma once

#include "source/source.h"

/* Each byte of the hint, from the lowest, is a hash of a longer prefix of the kernel's name. */
struct error *hint_of_cubin(struct source *dump, struct extent cubin, uint64_t *hint);

/* Grows with the length of the names' common prefix. Returns 0 for unrelated names. */
unsigned hint_likeness(uint64_t a, uint64_t b);

#define HINT_CODE_ANCHORS 3

/*
 * The anchors under which the catalog indexes a hint. For code, anchor 0 covers the longest prefix,
 * and so finds the fewest and most similar modules.
 */
uint64_t hint_code_anchor(uint64_t hint, unsigned index);
uint64_t hint_page_anchor(uint64_t hint);
