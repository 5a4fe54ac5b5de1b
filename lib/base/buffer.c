#include "base/buffer.h"

#include "base/alloc.h"

#include <stdio.h>
#include <sys/mman.h>

#define HUGE_PAGE MIB(2)

bool buffer_grow(struct buffer *buffer, size_t more)
{
    /* One byte stays spare, for the NUL of buffer_string. */
    size_t wanted;
    buffer->failed = buffer->failed || __builtin_add_overflow(buffer->size + 1, more, &wanted) ||
                     vector_reserve(&buffer->data, &buffer->capacity, wanted, 1) != NULL;
    return !buffer->failed;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_signed_varint(struct buffer *buffer, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer_u8(buffer, (uint8_t)(value | 0x80));
    buffer_u8(buffer, (uint8_t)(value & 0x7f));
}

void buffer_uint(struct buffer *buffer, uint64_t value, size_t width)
{
    uint8_t bytes[8];
    store_u64(bytes, value);
    buffer_append(buffer, bytes, width);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    for (size_t guess = 128;;) {
        char *room = (char *)buffer_room(buffer, guess);
        if (!room)
            return;
        va_list copy;
        va_copy(copy, arguments);
        const int length = vsnprintf(room, guess + 1, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= guess) {
            buffer->size += (size_t)length;
            return;
        }
        guess = (size_t)length;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

struct error *buffer_resize(struct buffer *buffer, size_t size)
{
    if (!buffer_room(buffer, size > buffer->size ? size - buffer->size : 0))
        return error_no_memory();
    buffer->size = size;
    return NULL;
}

struct error *buffer_renew(struct buffer *buffer, size_t size)
{
    const size_t huge = (size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
    if (huge && size >= buffer->capacity) {
        const size_t capacity = max_u64(huge, size + 1);
        void *block;
        if (posix_memalign(&block, HUGE_PAGE, capacity) != 0)
            return error_no_memory();
        madvise(block, huge, MADV_HUGEPAGE);
        free(buffer->data);
        *buffer = (struct buffer){block, .capacity = capacity, .failed = buffer->failed};
    }
    return buffer_resize(buffer, size);
}

const char *buffer_string(struct buffer *buffer)
{
    uint8_t *end = buffer_room(buffer, 0);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)buffer->data;
}

struct error *buffer_take_string(struct buffer *buffer, char **text)
{
    const char *contents = buffer_string(buffer);
    TRY(buffer_check(buffer) ?: string_copy(text, contents));
    buffer->size = 0;
    return NULL;
}
