/*
 * A filter that hides parts of a dump's registers, parameters and memory. It first records which
 * parts the analysis reads. The search then clears `kept` on some of them, and applies the filter.
 */
#pragma once

#include "base/limits.h"
#include "dump/excerpt.h"

/* Where a part lies in its block, warp or thread. counterparts.h explains its use. */
struct part_role {
    bool known;
    uint64_t offset; /* in its section */
    uint64_t pc;     /* of its thread; 0 for shared memory */
};

struct removable_part {
    struct extent bytes;
    bool kept;
    bool fixed; /* it stays whether or not the report needs it */
    struct part_role role;
};

#define REGISTER_SETS 4

struct word_filter {
    struct excerpt_filter base;
    bool recording; /* everything is readable, and each read is added to `parts` */
    VECTOR(struct removable_part) parts;
    size_t tidy_count; /* how many parts there were after the last word_filter_tidy */

    /*
     * While this is set, a part is a whole set of registers, and `registers` says which register
     * numbers are kept in all such parts.
     */
    bool by_register;
    bool registers[REGISTER_SETS][LIMIT_REGISTERS];

    VECTOR(struct extent) runs; /* the kept parts, as word_filter_apply has joined them */
    uint64_t queries;           /* a measure of the work that analyses have done */
};

/* Starts recording the reads from sections of the `filtered` kinds. */
void word_filter_start(struct word_filter *filter, kind_set filtered);
void word_filter_release(struct word_filter *filter);

/* Sorts the parts, joins those that overlap, and forgets those that are not kept. */
void word_filter_tidy(struct word_filter *filter);

/* Ends recording, and makes only the kept parts readable. The parts must be tidy. */
struct error *word_filter_apply(struct word_filter *filter);

/* Cuts the parts that are not fixed into words, unless that would make more than `most`. */
struct error *word_filter_cut(struct word_filter *filter, size_t most);

static inline bool part_is_of_registers(const struct removable_part *part)
{
    return REGISTER_KINDS & KIND_BIT(excerpt_kind_of(part->bytes));
}

/* Returns the flags in `filter->registers` for the set of registers that `part` belongs to. */
bool *word_filter_registers(struct word_filter *filter, const struct removable_part *part);
