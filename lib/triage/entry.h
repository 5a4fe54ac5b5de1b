/*
 * Gathers dumps as they are read. An entry holds the dumps of one signature, and divides them into
 * variants of dumps that look alike. Only one report is kept for each variant, so that memory use
 * stays flat.
 */
#pragma once

#include "triage/history.h"

enum {
    MARK_COMMAND = TRAIT_COUNT, /* the label `command` */
    MARK_LINE,                  /* the user's source line, or all places where threads wait */
    MARK_IDENTIFIED,
    MARK_CIRCUMSTANCE,
    MARK_COUNT,
};

/* Hashes of a dump's traits, and of what else sets variants apart. 0 stands for "not shown". */
struct variant_key {
    uint64_t of[MARK_COUNT];
};

/* The dumps of one bug that also agree in their signature, line and command. */
struct triage_variant {
    struct report *report;    /* the most informative report; the earliest in a tie */
    struct triage_dump shown; /* the dump that `report` came from */
    triage_dumps dumps;       /* earliest first */
    struct occurrences occurrences;
    bool is_undecided; /* its dumps show too little to say which other variant they belong to */
    struct variant_key key;
    struct traits traits;
    string_list notes; /* a few, sorted, about details that its dumps could not give */

    struct record *record; /* once it has been placed in the history */
    const struct bug *bug; /* once it has been judged */
};

struct triage_entry {
    struct short_text signature;
    VECTOR(struct triage_variant) variants; /* by falling count, the undecided last */
    struct triage_dump earliest;
    struct report *report; /* of the earliest dump */

    /* Totals over all its variants, which entry_sum_up sets. */
    triage_dumps dumps; /* earliest first */
    struct occurrences occurrences;
    name_list sites; /* sorted */
    string_list notes;

    /* Used only while gathering. */
    struct map by_key;
    struct string_pool strings;
    VECTOR(label_list) labels;
};

/* Adds a dump, and may keep a reference to its report. The order of calls does not matter. */
struct error *entry_add(struct triage_entry *entry, const char *path, struct search_order order,
                        struct report *report);

/*
 * Call this after the last dump. It merges each variant into a variant that shows the same facts
 * and more, if the choice is clear, and then sorts the variants.
 */
struct error *entry_join(struct triage_entry *entry);

/* Drops the variants that do not belong to `record`. */
void entry_keep_only(struct triage_entry *entry, const struct record *record);

struct error *entry_sum_up(struct triage_entry *entry);
void entry_release(struct triage_entry *entry);

/* Whether the report of `a` is more informative than that of `b` or, in a tie, is earlier. */
bool variant_tells_more(const struct triage_variant *a, const struct triage_variant *b);
