#include "base/bytes.h"

static const char digits[] = "0123456789abcdef";

void bytes_swap_words(uint8_t *data, size_t size, size_t width)
{
    for (size_t at = 0; width > 1 && at + width <= size; at += width) {
        uint8_t *word = data + at;
        if (width == 2)
            store_u16(word, __builtin_bswap16(load_u16(word)));
        else if (width == 4)
            store_u32(word, __builtin_bswap32(load_u32(word)));
        else
            store_u64(word, __builtin_bswap64(load_u64(word)));
    }
}

void bytes_to_hex(char *text, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        *text++ = digits[data[i] >> 4];
        *text++ = digits[data[i] & 15];
    }
    *text = '\0';
}

bool bytes_from_hex(uint8_t *data, size_t size, const char *text)
{
    if (strspn(text, digits) != 2 * size || text[2 * size])
        return false;
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)((strchr(digits, text[2 * i]) - digits) << 4 |
                            (strchr(digits, text[2 * i + 1]) - digits));
    return true;
}

const char *bytes_string_at(struct bytes table, uint64_t offset, size_t longest)
{
    if (offset >= table.size)
        return NULL;
    const uint8_t *start = table.data + offset;
    return memchr(start, 0, min_u64(table.size - offset, longest + 1)) ? (const char *)start : NULL;
}
