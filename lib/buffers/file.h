/* Reads the buffers file of a dump. */
#pragma once

#include "buffers/list.h"
#include "dump/dump.h"

/* Reads a file without checking it against a dump. Errors name the file and the bad line. */
struct error *buffer_list_read(const char *path, struct buffer_list *list);

/*
 * Reads `file` or, if that is NULL, the buffers file beside `dump_path`, and checks that it comes
 * from the same run as the dump. The list stays zeroed if there is no file, and after an error.
 */
struct error *buffer_list_open(const struct dump *dump, const char *dump_path, const char *file,
                               struct buffer_list *list);

/*
 * Like buffer_list_open, but if `file` is NULL and the file beside the dump is bad, the dump's
 * listener gets a note and the call succeeds.
 */
struct error *buffer_list_open_optional(const struct dump *dump, const char *dump_path,
                                        const char *file, struct buffer_list *list);
