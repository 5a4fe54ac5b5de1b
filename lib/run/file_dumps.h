/* Tracks the dumps that the driver writes to files, when the user has set CUDA_COREDUMP_FILE. */
#pragma once

#include "base/hash.h"
#include "run/process.h"

struct file_dumps {
    const char *template; /* NULL if dumps go to a pipe */
    struct map earlier;   /* the files that were there before the job, by inode and time */
    struct map foreign;   /* the names of files that another job has created since */
    int events;           /* becomes readable when file_dumps_update has something to do; or -1 */
};

/* Call this before the job starts. */
struct error *file_dumps_open(struct file_dumps *dumps);
void file_dumps_release(struct file_dumps *dumps);

/* Records which new files belong to other jobs. That can be told only while their writers run. */
struct error *file_dumps_update(struct file_dumps *dumps);

/* Adds the job's new or changed dump files to `paths`: those of `process`, or all if it is 0. */
struct error *file_dumps_list(const struct file_dumps *dumps, pid_t process, string_list *paths);

/* Adds to `*count` the job's dump files that a descendant still has open for writing. */
struct error *file_dumps_count_unfinished(const struct file_dumps *dumps, size_t *count);
