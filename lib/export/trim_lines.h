/* Takes the lines of dropped functions out of a cubin's line table, without moving the rest. */
#pragma once

#include "base/buffer.h"
#include "buffers/tensor.h"

/*
 * `lines` holds a .debug_line section. Each sequence that starts outside the sorted spans `kept` is
 * overwritten with opcodes that make no row. `strings` holds .debug_str, or is NULL. Its names
 * become underscores, except those of the inlined calls that stay.
 */
struct error *lines_trim(struct buffer *lines, const span_list *kept, struct buffer *strings);
