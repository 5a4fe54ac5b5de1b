/* Little-endian integers at any alignment, and other small work on raw bytes. */
#pragma once

#include "base/scope.h"

#include <endian.h>
#include <string.h>

/* The unit of zero detection, sharing and comparison. */
#define PAGE_BYTES ((size_t)4096)

struct bytes {
    const uint8_t *data;
    size_t size;
};

#define DEFINE_LITTLE_ENDIAN(bits)                                      \
    static inline uint##bits##_t load_u##bits(const uint8_t *from)      \
    {                                                                   \
        uint##bits##_t value;                                           \
        memcpy(&value, from, sizeof value);                             \
        return le##bits##toh(value);                                    \
    }                                                                   \
    static inline void store_u##bits(uint8_t *to, uint##bits##_t value) \
    {                                                                   \
        value = htole##bits(value);                                     \
        memcpy(to, &value, sizeof value);                               \
    }

DEFINE_LITTLE_ENDIAN(16)
DEFINE_LITTLE_ENDIAN(32)
DEFINE_LITTLE_ENDIAN(64)

/* An unsigned integer of up to eight bytes. */
static inline uint64_t load_uint(const uint8_t *from, size_t width)
{
    if (width == 4)
        return load_u32(from);
    if (width == 8)
        return load_u64(from);
    uint64_t value = 0;
    while (width--)
        value = value << 8 | from[width];
    return value;
}

static inline int64_t sign_extend(uint64_t value, size_t bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((value & (sign + (sign - 1))) ^ sign) - sign);
}

static inline bool bytes_are_zero(const uint8_t *data, size_t size)
{
    static const uint8_t zeros[PAGE_BYTES];
    for (size_t at = 0; at < size; at += PAGE_BYTES)
        if (memcmp(data + at, zeros, min_u64(PAGE_BYTES, size - at)) != 0)
            return false;
    return true;
}

/* How many leading bytes `a` and `b` share. */
static inline size_t bytes_common_prefix(const uint8_t *a, const uint8_t *b, size_t size)
{
    size_t at = 0;
    for (; at + 8 <= size; at += 8) {
        const uint64_t difference = load_u64(a + at) ^ load_u64(b + at);
        if (difference)
            return at + (size_t)__builtin_ctzll(difference) / 8;
    }
    while (at < size && a[at] == b[at])
        at++;
    return at;
}

/* Reverses the bytes of each `width`-byte word. A partial word at the end stays as it is. */
void bytes_swap_words(uint8_t *data, size_t size, size_t width);

/* Writes 2 * `size` lower-case digits and a NUL. */
void bytes_to_hex(char *text, const uint8_t *data, size_t size);

/* Reads exactly 2 * `size` lower-case digits. */
bool bytes_from_hex(uint8_t *data, size_t size, const char *text);

/* The NUL-terminated string at `offset` of a string table, or NULL if there is none. */
const char *bytes_string_at(struct bytes table, uint64_t offset, size_t longest);
