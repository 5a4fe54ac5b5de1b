/*
 * All that is known of each bug, from the --known files and from the dumps at hand. Every form of
 * report reads this one model. doc/internals/history.md explains it.
 */
#pragma once

#include "triage/headline.h"
#include "triage/nights.h"
#include "triage/occurrences.h"
#include "triage/traits.h"

/* A record keeps only its latest hosts, tests, GPUs and sites, as pods and builds keep changing. */
#define MOST_RECORDED_NAMES 16

/* The entry in a record's `gpus` for dumps whose GPU or host is unknown. */
#define UNKNOWN_GPU "unknown"

struct sighting {
    uint64_t time; /* or TIME_UNKNOWN */
    label_list labels;
};

/* One bug, and one line of the history file. The history owns the strings. */
struct record {
    const char *id;
    size_t index;   /* among the history's records */
    bool is_loaded; /* from a --known file */

    struct traits traits;
    bool is_undecided; /* its dumps show too little to tell which of several other bugs they are */
    bool is_idle;      /* its dumps ran no kernel, so it is no bug and is never saved */
    const char *family;
    struct headline headline;

    uint64_t fixed;            /* when it was marked fixed, or TIME_UNKNOWN */
    const char *note;          /* or NULL */
    const char *other_members; /* a JSON object of members that people added to its line, or NULL */

    struct sighting first, last;
    night_list nights;
    name_list hosts, tests, gpus, sites;
};

typedef VECTOR(struct record *) record_list;

/* A zeroed history is empty. */
struct bug_history {
    record_list records; /* in the order of the file */
    struct map by_id, by_signature;
    VECTOR(record_list) signature_groups; /* what `by_signature` leads to */
    struct map counted;                   /* the ids of dumps */
    struct map loaded_sites, loaded_families;
    struct string_pool strings;
};

void history_release(struct bug_history *history);

/* NULL if there is no such bug. */
struct record *history_get(const struct bug_history *history, const char *id);

/* Like history_get, for an id that the user gave: an unknown id is a usage error. */
struct error *history_find(const struct bug_history *history, const char *id,
                           struct record **record);

/* Adds a record. It gets `id` if that is given and unused, and otherwise a hash of its traits. */
struct error *history_add_record(struct bug_history *history, const char *id,
                                 const struct traits *traits, struct record **record);

/* Adds to a record those of `traits` that it lacks. */
struct error *history_learn(struct bug_history *history, struct record *record,
                            const struct traits *traits);

/*
 * Lists the bugs that a crash may be. A bug with the same launch size comes first. The caller frees
 * the list's `items`.
 */
struct error *history_candidates(const struct bug_history *history, const struct traits *traits,
                                 record_list *candidates);

/*
 * Finds the record that a crash belongs to, and adds the crash's traits to it. If no record fits,
 * or the crash may be any of several bugs, a record is added as by history_add_record.
 */
struct error *history_place(struct bug_history *history, const char *id,
                            const struct traits *traits, struct record **record);

/* Counts a dump, unless it has been counted before. */
struct error *history_count(struct bug_history *history, struct record *record,
                            const struct triage_dump *dump);

/*
 * Updates the record's first or last sighting, if `time` is earlier or later. With `is_latest`, it
 * also replaces a last sighting of the same time.
 */
struct error *record_sight(struct record *record, uint64_t time, const label_list *labels,
                           bool is_latest);

/* Whether a dump is later than the moment at which the bug was marked fixed. */
bool record_has_regressed(const struct record *record);

/* The latest night in which any bug was seen, or NIGHT_UNKNOWN. */
uint32_t history_latest_night(const struct bug_history *history);

/* These functions record and query what the --known files held, before any dump was counted. */
struct error *history_note_loaded(struct bug_history *history, struct record *record);
struct error *history_note_loaded_site(struct bug_history *history, const char *site);
bool history_loaded_site(const struct bug_history *history, const char *site);
const struct record *history_loaded_family(const struct bug_history *history, const char *family);
