/*
 * The blocks of a hang run the same code, so a word that one of them does not need is seldom needed
 * by the others. Counterparts are the same registers of threads at the same PC, or the same bytes
 * of each block's shared memory or each thread's local memory.
 */
#pragma once

#include "export/word_filter.h"

/* Sets `role` in those of the filter's parts that belong to a block. The parts must be tidy. */
struct error *counterparts_find(const struct dump *dump, struct word_filter *filter);

/* Orders parts so that counterparts are neighbours, and compare equal. */
int counterparts_compare(const struct removable_part *a, const struct removable_part *b);
