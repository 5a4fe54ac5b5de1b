/* The dumps that the driver writes to files, because the user's CUDA_COREDUMP_FILE says so. */
#pragma once

#include "base/hash.h"
#include "run/process.h"

struct file_dumps {
    const char *template; /* NULL if dumps go to a pipe */
    struct map earlier;   /* the files that were there before the job, by inode and time */
};

/* Call this before the job starts. */
struct error *file_dumps_open(struct file_dumps *dumps);
void file_dumps_release(struct file_dumps *dumps);

/* Adds the files that are new or have changed: those of `process`, or with 0 all of them. */
struct error *file_dumps_list(const struct file_dumps *dumps, pid_t process, string_list *paths);

/* Adds to `*count` one for each of those files that a descendant still has open for writing. */
struct error *file_dumps_count_unfinished(const struct file_dumps *dumps, size_t *count);
