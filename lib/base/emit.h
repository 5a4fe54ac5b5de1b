/*
 * Writes JSON straight into a buffer. This is many times faster than building it with jansson, and
 * applies our conventions for addresses, NaN and invalid UTF-8.
 *
 * Each function takes the member's key, which must need no escaping, or NULL for an array element
 * or a whole document. The buffer's last byte decides whether a comma is needed, so flush the
 * buffer only after emit_line_end or emit_pause.
 */
#pragma once

#include "base/buffer.h"

void emit_object(struct buffer *out, const char *key);
void emit_object_end(struct buffer *out);
void emit_array(struct buffer *out, const char *key);
void emit_array_end(struct buffer *out);

/* Closes an object that is a line of JSON Lines. */
void emit_line_end(struct buffer *out);

/* Writes the comma that another element will need, so that the buffer can be flushed now. */
void emit_pause(struct buffer *out);

void emit_null(struct buffer *out, const char *key);
void emit_bool(struct buffer *out, const char *key, bool value);
void emit_uint(struct buffer *out, const char *key, uint64_t value);
void emit_int(struct buffer *out, const char *key, int64_t value);
void emit_real(struct buffer *out, const char *key, double value, bool single);
void emit_address(struct buffer *out, const char *key, uint64_t value);
void emit_triple(struct buffer *out, const char *key, const uint32_t value[3]);

/* NULL gives null, and each byte of invalid UTF-8 gives U+FFFD. */
void emit_string(struct buffer *out, const char *key, const char *text);

/* The same, but an empty string gives null too. */
void emit_nonempty(struct buffer *out, const char *key, const char *text);

void emit_hex(struct buffer *out, const char *key, struct bytes bytes);

/* A value that is JSON already. */
void emit_raw(struct buffer *out, const char *key, const char *json);

/* Emits `value` if it is `known`, and else null. */
#define EMIT_IF(known, emit, out, key, value) \
    ((known) ? emit(out, key, value) : emit_null(out, key))
