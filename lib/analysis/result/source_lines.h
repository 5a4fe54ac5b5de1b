/*
 * The source lines that a report shows. A dump's paths are untrusted and reports get posted, so
 * nothing is read but source files inside the folders that the user named.
 */
#pragma once

#include "base/string_pool.h"

struct source_line {
    uint32_t number;
    const char *text; /* untrusted; NULL until it is read, and if the file has no such line */
};

struct source_file {
    const char *built_path;          /* as the dump has it */
    uint64_t built_size, built_time; /* as the compiler recorded them; 0 if it did not */
    bool in_library;
    VECTOR(struct source_line) lines; /* in order */

    const char *path;  /* where it was found; NULL if it was not */
    const char *doubt; /* why it may not be what was built; may be NULL */
};

/* A zeroed struct is empty. The first file holds the line at which the thread stopped. */
struct source_lines {
    VECTOR(struct source_file) files;
    uint32_t stop_line;
    struct string_pool strings;
};

/*
 * Requests a line, for source_lines_read to read. Only `built_*` and `in_library` of `file` are
 * used.
 */
struct error *source_lines_want(struct source_lines *source, struct source_file file,
                                uint32_t number);
void source_lines_release(struct source_lines *source);

/* Where source files are looked for. Several threads may share it. */
struct source_folders;

/*
 * Opens the folders in `paths`, which are searched recursively. An empty list means the current
 * folder, in which only suffixes of the recorded path are tried.
 */
struct error *source_folders_open(const string_list *paths, struct source_folders **folders);
void source_folders_close(struct source_folders *folders);
DEFINE_OWNED(source_folders_close, struct source_folders)

/* Reads the lines that were asked for. A file that is missing or unreadable is no error. */
struct error *source_lines_read(struct source_lines *source, const struct source_folders *folders);
