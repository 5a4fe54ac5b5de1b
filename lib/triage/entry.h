/*
 * Gathers dumps as they are read. An entry has the dumps of one signature, and a variant those of
 * them that look alike. Only one report is kept for each variant, so that memory stays flat.
 */
#pragma once

#include "triage/history.h"

enum {
    MARK_COMMAND = TRAIT_COUNT, /* the label */
    MARK_LINE,                  /* the user's own, or all the places where threads wait */
    MARK_IDENTIFIED,
    MARK_COUNT,
};

/* Hashes of a dump's traits, and of what else sets variants apart. 0 stands for "not shown". */
struct variant_key {
    uint64_t of[MARK_COUNT];
};

/* The dumps of one bug that also agree in their signature, line and command. */
struct triage_variant {
    struct report *report;    /* the most informative; of equals, the earliest */
    struct triage_dump shown; /* whose report that is */
    triage_dumps dumps;       /* earliest first */
    struct occurrences occurrences;
    bool is_undecided; /* its dumps show too little to say which other variant they belong to */
    struct variant_key key;
    struct traits traits;
    string_list notes; /* on details that its dumps could not give; a few, sorted */

    struct record *record; /* once it has been placed in the history */
    const struct bug *bug; /* once it has been judged */
};

struct triage_entry {
    struct label signature;
    VECTOR(struct triage_variant) variants; /* by falling count, the undecided last */
    struct triage_dump earliest;
    struct report *report; /* of the earliest dump */

    /* Of all its variants; entry_sum_up sets them. */
    triage_dumps dumps; /* earliest first */
    struct occurrences occurrences;
    name_list sites; /* sorted */
    string_list notes;

    /* Only for gathering */
    struct map by_key;
    struct string_pool strings;
    VECTOR(label_list) labels;
};

/* Shares the report if it needs it. The result does not depend on the order of the calls. */
struct error *entry_add(struct triage_entry *entry, const char *path, struct search_order order,
                        struct report *report);

/* After the last dump: joins the variants that only show less than others, and sorts. */
struct error *entry_join(struct triage_entry *entry);

/* Drops the variants of all other bugs. */
void entry_keep_only(struct triage_entry *entry, const struct record *record);

struct error *entry_sum_up(struct triage_entry *entry);
void entry_release(struct triage_entry *entry);

/* Whether the report of `a` tells more than that of `b` or, of equals, is the earlier. */
bool variant_tells_more(const struct triage_variant *a, const struct triage_variant *b);
