/* What cudcore-pack -l says of a dump. */
#pragma once

#include "pack/format/store.h"

struct inventory {
    uint64_t dumps, size, file_size;
};

void inventory_print_heading(struct buffer *out);

/* Prints a line for the dump at `path`, as text or JSON, and adds it to `totals`. */
struct error *inventory_print(const char *path, bool json, struct inventory *totals,
                              struct buffer *out);

/* Prints the line that sums up an archive, and then what could be freed and what is waiting. */
struct error *inventory_print_archive(const struct store *store, const struct inventory *totals,
                                      struct buffer *out);
