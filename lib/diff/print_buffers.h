/* Sorts and prints the buffers that changed, as text or as JSON. */
#pragma once

#include "base/buffer.h"
#include "diff/diff.h"

/* New NaNs come first, then new infinities, then the largest difference. For qsort. */
int diff_buffer_compare(const void *left, const void *right);

/* Appends one line about the buffer, without a newline. */
void diff_buffer_to_text(struct buffer *out, const struct diff_buffer *changed);

/* Emits the members of the buffer's JSON object. `map` may be NULL. */
void diff_buffer_emit_members(struct buffer *out, const struct diff_buffer *changed,
                              const struct change_map *map);
