/* Tells harmless files among dumps, such as logs, from unreadable files that may hold a dump. */
#pragma once

#include "source/input.h"

/* Whether the name promises a dump, as "core.nvcudmp.zst" does. */
bool is_named_like_a_dump(const char *path);

/* Whether the name is that of a log or the like, which jobs leave beside a dump. */
bool is_named_like_a_companion(const char *path);

/* Whether `error` says that a file is of another kind, and its name does not promise a dump. */
bool is_other_file(const char *path, const struct error *error);

/*
 * Like input_take_dump. A tar or zip file with a damaged start looks like a file of another kind,
 * so this function reads further, and fails with ERROR_STORAGE if it recognises such a file.
 */
struct error *input_take_found_dump(struct input *input, const char *path, struct source **source);
