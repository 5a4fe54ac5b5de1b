/*
 * Maps addresses to source lines, by reading .debug_line. That section uses NVIDIA's extension for
 * inlined calls, which libdwarf rejects and libdw gets wrong.
 */
#pragma once

#include "code/cubin.h"

struct line_row {
    uint64_t address;
    uint32_t unit, file, line;
    uint32_t call_distance; /* in inlined code, how many rows back the call site is; else 0 */
    const char *callee;     /* the symbol of the inlined function; NULL if unknown */
};

struct line_table;

/* Keeps the rows of loaded code. A malformed unit loses the rows from its first bad sequence. */
struct error *line_table_read(struct cubin *cubin, struct line_table **table);
void line_table_free(struct line_table *table);
DEFINE_OWNED(line_table_free, struct line_table)

/* The version of a unit that was passed over because its DWARF is too new; else 0. */
uint16_t line_table_unsupported_version(const struct line_table *table);

/* The row that covers `address`, or NULL. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

/* The path of a file, by its number in a unit; NULL if there is no such file. */
const char *line_table_file(const struct line_table *table, uint32_t unit, uint64_t file);

/* When a source file was last changed before the build, and its size then. Each is 0 if unknown. */
struct file_stamp {
    uint64_t time, size;
};

struct file_stamp line_table_stamp(const struct line_table *table, const char *path);
