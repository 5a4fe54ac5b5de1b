/* Many dumps, gathered by signature. */
#pragma once

#include "base/printer.h"
#include "base/progress.h"
#include "dump/dump.h"
#include "source/search.h"
#include "triage/entry.h"
#include "triage/job.h"

enum triage_format {
    TRIAGE_TEXT,
    TRIAGE_MARKDOWN,
    TRIAGE_JSON,
    TRIAGE_HTML,
};

enum triage_detail {
    DETAIL_USUAL,
    DETAIL_BRIEF, /* a line for each entry */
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
    const struct known *known; /* NULL if there is nothing to compare with */
    const char *buffers_file;  /* NULL: each dump has its own, if any */

    search_list files;
    VECTOR(struct triage_entry) entries; /* new ones first, then by falling count */
    struct map by_signature;
    struct job_set jobs;
    unreadable_list unreadable;
    unreadable_list unused_buffers; /* dumps whose buffers file is bad, or from another run */
    size_t dump_count, new_count, other_file_count;
};

/* Reads the files in parallel. */
struct error *triage_run(struct triage *triage, const struct work_options *work);
void triage_release(struct triage *triage);
