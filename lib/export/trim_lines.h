/* Takes the lines of dropped functions out of a cubin's line table, without moving the rest. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

/* The addresses of a section of code that stays. */
struct code_range {
    uint64_t start, size;
};

/* Sorted. */
typedef VECTOR(struct code_range) code_ranges;

/*
 * Overwrites each sequence of `lines`, a .debug_line, that starts outside `kept`. If `strings` is
 * not NULL, it is the .debug_str, and all but the names of the inlined calls that stay become
 * underscores.
 */
struct error *lines_trim(struct buffer *lines, const code_ranges *kept, struct buffer *strings);
