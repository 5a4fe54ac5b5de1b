/* Takes the lines of dropped functions out of a cubin's line table, without moving the rest. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

/* The addresses of a section of code that stays. */
struct code_range {
    uint64_t start, size;
};

/* Sorted by `start`. */
typedef VECTOR(struct code_range) code_ranges;

/*
 * `lines` holds a .debug_line section. Each sequence that starts outside `kept` is overwritten with
 * opcodes that make no row. `strings` holds .debug_str, or is NULL. Its names become underscores,
 * except those of the inlined calls that stay.
 */
struct error *lines_trim(struct buffer *lines, const code_ranges *kept, struct buffer *strings);
