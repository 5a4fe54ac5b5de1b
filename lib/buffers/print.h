/* Buffers and their elements as text and as JSON. Text is not escaped. */
#pragma once

#include "base/buffer.h"
#include "buffers/list.h"

/* Appends "[5,3]". */
void index_to_text(struct buffer *out, const struct tensor_index *index);
void emit_index(struct buffer *out, const char *key, const struct tensor_index *index);

/* Appends "table", "table#2", or the address of a buffer without a name. */
void gpu_buffer_name(struct buffer *out, const struct gpu_buffer *buffer);

/* Appends the location of a byte: "table[5,3]", or "table+172" if no element starts there. */
void gpu_buffer_location(struct buffer *out, const struct gpu_buffer *buffer, uint64_t address);

/* Appends "bf16[1000,128]", or "256 bytes" for a buffer without a type. */
void gpu_buffer_form(struct buffer *out, const struct gpu_buffer *buffer);

/* Appends "allocated at a.py:1 and freed at a.py:9", or as much of that as is known. */
void gpu_buffer_history(struct buffer *out, const struct gpu_buffer *buffer);

typedef void gpu_buffer_describer(struct buffer *out, const struct gpu_buffer *buffer);

/* Appends what one of the functions above would, made safe for a terminal. */
void gpu_buffer_escaped(struct buffer *out, gpu_buffer_describer *describe,
                        const struct gpu_buffer *buffer);

/* Our name for the type, else the file's, else NULL. */
const char *gpu_buffer_type_name(const struct gpu_buffer *buffer);

void gpu_buffer_emit_shape(struct buffer *out, const struct gpu_buffer *buffer);

/* Emits the members that the buffer's line in a buffers file has. */
void gpu_buffer_emit_members(struct buffer *out, const struct gpu_buffer *buffer);

/* Emits the buffer's members plus the address's `index`, `location` and `candidates`; or null. */
void buffer_match_emit(struct buffer *out, const char *key, const struct buffer_match *match);
