/*
 * A growable byte buffer. Like a FILE, it remembers that it has failed, so callers append freely
 * and call buffer_check once at the end. A zeroed buffer is empty.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdarg.h>

struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_release(struct buffer *buffer);

/* Reserves `more` bytes at the end, without adding them to `size`. Returns NULL on failure. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t more)
{
    if (more >= buffer->capacity - buffer->size && !buffer_grow(buffer, more))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_room(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
    buffer_append(buffer, &value, 1);
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_varint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_u8(buffer, (uint8_t)(value | 0x80));
    buffer_u8(buffer, (uint8_t)value);
}

void buffer_signed_varint(struct buffer *buffer, int64_t value);

/* Appends a little-endian integer of `width` bytes. */
void buffer_uint(struct buffer *buffer, uint64_t value, size_t width);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF(2, 0);

/* Sets the size. Bytes past the old size are not initialised. */
struct error *buffer_resize(struct buffer *buffer, size_t size);

/*
 * Sets the size, and may discard the contents. Buffers of megabytes use huge pages where the system
 * allows, because faulting in small pages can take as long as decompressing into them.
 */
struct error *buffer_renew(struct buffer *buffer, size_t size);

/* The contents as a C string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);

/* Gives the contents as a C string, which the caller frees, and leaves the buffer empty. */
struct error *buffer_take_string(struct buffer *buffer, char **text);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

static inline struct error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}
