#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistr.h>

size_t utf8_decode(const char *text, uint32_t *character)
{
    const int length = u8_strmbtouc(character, (const uint8_t *)text);
    return length < 0 ? 0 : (size_t)length;
}

bool character_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_escape(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t character;
        const size_t length = utf8_decode(text, &character);
        if (length && !character_is_control(character)) {
            buffer_append(out, text, length);
            text += length;
        } else {
            buffer_printf(out, "\\x%02x", (uint8_t)*text++);
        }
    }
}

static void repeat(struct buffer *out, char character, size_t count)
{
    while (count--)
        buffer_u8(out, (uint8_t)character);
}

void text_markdown_code(struct buffer *out, const char *text)
{
    size_t longest = 0;
    for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
        longest = max_u64(longest, strspn(run, "`"));
    const bool padded = longest || !*text;
    repeat(out, '`', longest + 1);
    repeat(out, ' ', padded);
    text_escape(out, text);
    repeat(out, ' ', padded);
    repeat(out, '`', longest + 1);
}

void text_markdown_plain(struct buffer *out, const char *text)
{
    SCOPED(buffer_release) struct buffer escaped = {0};
    text_escape(&escaped, text);
    for (const char *at = buffer_string(&escaped); *at; at++) {
        repeat(out, '\\', strchr("\\`*_[]<>|~&#!$@", *at) != NULL);
        buffer_u8(out, (uint8_t)*at);
    }
    out->failed |= escaped.failed;
}

struct short_text short_printf(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct short_text format_size(uint64_t bytes)
{
    if (bytes < 1000)
        return short_printf("%" PRIu64 " B", bytes);
    const char *prefix = "kMGTPE";
    double size = (double)bytes / 1000;
    for (; size >= 999.95; prefix++)
        size /= 1000;
    return short_printf("%.1f %cB", size, *prefix);
}

struct short_text format_triple(const uint32_t triple[3])
{
    return short_printf("(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", triple[0], triple[1], triple[2]);
}

struct short_text format_real(double value, bool single)
{
    if (isnan(value))
        return short_printf("nan");
    for (int digits = single ? 6 : 15;; digits++) {
        const struct short_text result = short_printf("%.*g", digits, value);
        if (digits == 17 || (single ? strtof(result.text, NULL) == (float)value
                                    : strtod(result.text, NULL) == value))
            return result;
    }
}

bool text_to_number(const char *text, uint64_t *number)
{
    static const char values[] = "0123456789abcdef";
    const char *hex = text_after(text, "0x") ?: text_after(text, "0X");
    const char *digits = hex ?: text;
    const unsigned base = hex ? 16 : 10;
    *number = 0;
    for (const char *at = digits; *at; at++) {
        if (*at == '_' && at > digits && at[1] && at[1] != '_')
            continue;
        const char *value = memchr(values, tolower((unsigned char)*at), base);
        if (!value || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, value - values, number))
            return false;
    }
    return *digits;
}

const char *text_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}
