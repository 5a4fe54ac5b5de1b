/* The history file: a JSON line for each bug. doc/history.md lists its keys. */
#pragma once

#include "triage/history.h"

/* A dump's id has this many hexadecimal digits. */
#define DUMP_ID_DIGITS 12

/*
 * Adds a file ("-" is standard input) to the history. Its lines may also be the output of
 * `cudcore-triage --json` or `cudcore-json --summary`, of any release.
 */
struct error *history_load(struct bug_history *history, const char *path);

/* An exclusive lock on a history file, which a process must hold to change the file. */
struct history_lock {
    char *path; /* of the file itself, and not of a link to it */
    int fd;
};

/* Waits for the lock. Load the file only afterwards. `create` adds an empty file if needed. */
struct error *history_lock_take(struct history_lock *lock, const char *path, bool create);
void history_lock_release(struct history_lock *lock);

/* Replaces the file atomically, so that a kill leaves either the old contents or the new. */
struct error *history_save(const struct bug_history *history, const struct history_lock *lock);

/* Emits the members that the file and the JSON report share: when the bug was seen, and where. */
void record_emit_sightings(struct buffer *out, const struct record *record);

/* The remaining declarations are internal to history_read.c and history_reports.c. */

/* Reads the member "traits" as traits_emit wrote it. */
struct error *history_read_traits(struct bug_history *history, const json_t *line,
                                  struct traits *traits);

/* These two accept a member that is null or missing. */
struct error *history_read_labels(const json_t *object, const char *key, label_list *labels);
struct error *history_read_time(const json_t *object, const char *key, uint64_t *time);

struct report_reader {
    struct bug_history *history;
    json_t *library_rules;
    struct map dumps_seen; /* so that a report that was appended twice counts once */
};

void report_reader_release(struct report_reader *reader);

/* Adds a line of `cudcore-triage --json` or `cudcore-json --summary`. */
struct error *history_read_report(struct report_reader *reader, const json_t *line);
