/* Checks a dump's sections, and indexes the good ones by parent, row and kind. */
#pragma once

#include "dump/dump.h"

#define TREE_KIND_BITS 5
_Static_assert(KIND_COUNT <= 1 << TREE_KIND_BITS, "a slot must hold any kind");

/* Fills in the tree, regions, string tables, problems and notes from `dump->table`. */
struct error *tree_build(struct dump *dump);
void tree_release(struct tree *tree);

/* The section of this kind below a row of a table, or 0. The root is row 0 of table 0. */
uint32_t tree_child(const struct tree *tree, uint32_t table, uint32_t row, enum kind kind);

/* KIND_NONE for a section that was left out. */
static inline enum kind tree_kind(const struct tree *tree, uint32_t section)
{
    return (enum kind)(tree->slot[section] & ((1U << TREE_KIND_BITS) - 1));
}

static inline uint32_t tree_row(const struct tree *tree, uint32_t section)
{
    return tree->slot[section] >> TREE_KIND_BITS;
}
