/* Finds the buffers file that lies beside a dump. doc/buffers.md gives the rule. */
#pragma once

#include "base/error.h"

#define BUFFERS_SUFFIX ".buffers.jsonl"

/*
 * Finds STEM.buffers.jsonl, where STEM is `dump_path` whole, and then with one extension after
 * another cut off. `*found` is NULL if there is no such file; else the caller frees it.
 */
struct error *buffers_file_beside(const char *dump_path, char **found);

/*
 * Whether the file that was found has the dump's own name, less extensions such as .nvcudmp and
 * .zst. job.buffers.jsonl is named after job.nvcudmp.zst, and not after job.2.nvcudmp.
 */
bool buffers_file_is_named_after(const char *found, const char *dump_path);
