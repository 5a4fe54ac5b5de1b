/* Many dumps, gathered into bugs and judged against a history. */
#pragma once

#include "base/printer.h"
#include "base/progress.h"
#include "dump/dump.h"
#include "source/search.h"
#include "triage/bug.h"
#include "triage/job.h"
#include "triage/suspect.h"

enum triage_format {
    TRIAGE_TEXT,
    TRIAGE_MARKDOWN,
    TRIAGE_JSON,
    TRIAGE_HTML,
};

enum triage_detail {
    DETAIL_USUAL,
    DETAIL_BRIEF, /* a line for each bug */
    DETAIL_FULL,
};

/* In bytes, unless the detail is full. GitHub takes comments of up to 65,536 characters. */
#define MARKDOWN_SIZE 60000

struct unreadable_file {
    char *path;
    struct search_order order;
    struct error *error;
};

typedef VECTOR(struct unreadable_file) unreadable_list; /* in the order of the search */

struct triage {
    enum triage_format format;
    enum triage_detail detail;
    bool colour;
    const struct layout *layout;
    const struct source_folders *source; /* NULL if no source lines are shown */
    const char *buffers_file;            /* NULL: each dump has its own, if any */
    const char *only_bug;                /* an id, or NULL */
    bool known;                          /* there is a history to compare with, even an empty one */
    bool history_only;                   /* no dumps were named */

    /* Set by triage_read */
    search_list files;
    VECTOR(struct triage_entry) entries;
    struct map by_signature;
    struct job_set jobs;
    unreadable_list unreadable;
    unreadable_list unused_buffers; /* dumps whose buffers file is bad, or from another run */
    size_t dump_count, other_file_count;

    /* Set by triage_judge */
    struct bug_history history;
    VECTOR(struct bug) bugs;   /* all that the history has, in the order of bug_compare */
    VECTOR(struct bug) listed; /* a borrowed prefix of `bugs`: those that the report is about */
    uint32_t latest_night;     /* the last night with a dump, or NIGHT_UNKNOWN */
    struct suspect suspect;
    bool gate_fails; /* a dump is of a bug that is new to the history, or has regressed */
};

/* Reads the files in parallel. */
struct error *triage_read(struct triage *triage, const struct work_options *work);

/* Counts the dumps in `history`, which must be loaded by now, and gives each bug its state. */
struct error *triage_judge(struct triage *triage);

void triage_release(struct triage *triage);

/* Whether any of the entry's bugs is new or has regressed. */
bool entry_fails_gate(const struct triage_entry *entry);
