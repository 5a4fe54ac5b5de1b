/* A choice of the registers, parameters and memory of a dump, to be tried out or written. */
#pragma once

#include "base/limits.h"
#include "dump/excerpt.h"

struct removable_part {
    struct extent bytes;
    bool kept;
    bool fixed; /* it stays whether or not the report needs it */
};

#define REGISTER_SETS 4

struct word_filter {
    struct excerpt_filter base;
    bool recording; /* everything is readable, and what is read becomes a piece */
    VECTOR(struct removable_part) pieces;
    size_t tidy_count; /* how many pieces there were after the last word_filter_tidy */

    /* While this is set, a piece is a whole set of registers, and these choose among them. */
    bool by_register;
    bool registers[REGISTER_SETS][LIMIT_REGISTERS];

    VECTOR(struct extent) runs; /* the kept pieces, as word_filter_apply has joined them */
    uint64_t queries;           /* a measure of the work that analyses have done */
};

void word_filter_start(struct word_filter *filter, kind_set filtered);
void word_filter_release(struct word_filter *filter);

/* Sorts the pieces, joins those that overlap, and forgets those that are not kept. */
void word_filter_tidy(struct word_filter *filter);

/* Makes the dump read as the pieces, which must be tidy, now say. */
struct error *word_filter_apply(struct word_filter *filter);

/* Cuts the pieces that are not fixed into words, unless that would make more than `most`. */
struct error *word_filter_cut(struct word_filter *filter, size_t most);

static inline bool piece_is_of_registers(const struct removable_part *piece)
{
    return REGISTER_KINDS & KIND_BIT(excerpt_kind_of(piece->bytes));
}

/* The flags in `registers` for a piece of registers, from the piece's first register on. */
bool *word_filter_registers(struct word_filter *filter, const struct removable_part *piece);
