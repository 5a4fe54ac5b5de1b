/*
 * A bounds-checked reader, through which all untrusted bytes are parsed. A read past the end
 * returns zero, does not advance, and marks the cursor as failed for good. A parser may therefore
 * read a whole record and check once.
 */
#pragma once

#include "base/bytes.h"

struct cursor {
    const uint8_t *data;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.size, false};
}

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return !cursor->failed && cursor->left;
}

static inline bool cursor_ended_cleanly(const struct cursor *cursor)
{
    return !cursor->failed && !cursor->left;
}

/* Takes the next `size` bytes. The result is empty on failure. */
static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    cursor->failed |= size > cursor->left;
    if (cursor->failed || !size)
        return (struct bytes){0};
    const struct bytes taken = {cursor->data, size};
    cursor->data += size;
    cursor->left -= size;
    return taken;
}

static inline void cursor_copy(struct cursor *cursor, uint8_t *to, size_t size)
{
    const struct bytes taken = cursor_bytes(cursor, size);
    if (taken.size)
        memcpy(to, taken.data, size);
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t width)
{
    const struct bytes taken = cursor_bytes(cursor, width);
    return taken.data ? load_uint(taken.data, width) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, size_t *bits)
{
    uint64_t value = 0;
    for (*bits = 7; *bits <= 70; *bits += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << (*bits - 7);
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    size_t bits;
    return cursor_leb128(cursor, &bits);
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t bits;
    const uint64_t value = cursor_leb128(cursor, &bits);
    return sign_extend(value, min_u64(bits, 64));
}

/* A varint that must not exceed `most`. */
static inline uint64_t cursor_varint_up_to(struct cursor *cursor, uint64_t most)
{
    const uint64_t value = cursor_varint(cursor);
    cursor->failed |= value > most;
    return cursor->failed ? 0 : value;
}

/* Reads a NUL-terminated string. Returns "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const size_t length = cursor->left ? strnlen((const char *)cursor->data, cursor->left) : 0;
    const struct bytes taken = cursor_bytes(cursor, length + 1);
    return taken.size ? (const char *)taken.data : "";
}
