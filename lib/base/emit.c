#include "base/emit.h"

#include "base/text.h"

#include <math.h>

void emit_pause(struct buffer *out)
{
    const uint8_t last = out->size ? out->data[out->size - 1] : '\n';
    if (last != '{' && last != '[' && last != ',' && last != '\n')
        buffer_u8(out, ',');
}

static void begin(struct buffer *out, const char *key)
{
    emit_pause(out);
    if (key) {
        buffer_u8(out, '"');
        buffer_text(out, key);
        buffer_text(out, "\":");
    }
}

void emit_raw(struct buffer *out, const char *key, const char *json)
{
    begin(out, key);
    buffer_text(out, json);
}

void emit_object(struct buffer *out, const char *key)
{
    emit_raw(out, key, "{");
}

void emit_object_end(struct buffer *out)
{
    buffer_u8(out, '}');
}

void emit_array(struct buffer *out, const char *key)
{
    emit_raw(out, key, "[");
}

void emit_array_end(struct buffer *out)
{
    buffer_u8(out, ']');
}

void emit_line_end(struct buffer *out)
{
    buffer_text(out, "}\n");
}

void emit_null(struct buffer *out, const char *key)
{
    emit_raw(out, key, "null");
}

void emit_bool(struct buffer *out, const char *key, bool value)
{
    emit_raw(out, key, value ? "true" : "false");
}

static void append_decimal(struct buffer *out, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_append(out, digits + first, sizeof digits - first);
}

void emit_uint(struct buffer *out, const char *key, uint64_t value)
{
    begin(out, key);
    append_decimal(out, value);
}

void emit_int(struct buffer *out, const char *key, int64_t value)
{
    emit_raw(out, key, value < 0 ? "-" : "");
    append_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void emit_real(struct buffer *out, const char *key, double value, bool single)
{
    (isfinite(value) ? emit_raw : emit_string)(out, key, format_real(value, single).text);
}

static void append_hex(struct buffer *out, const uint8_t *data, size_t size)
{
    char *room = (char *)buffer_room(out, 2 * size);
    if (room) {
        bytes_to_hex(room, data, size);
        out->size += 2 * size;
    }
}

void emit_address(struct buffer *out, const char *key, uint64_t value)
{
    uint8_t big_endian[8];
    store_u64(big_endian, __builtin_bswap64(value));
    emit_raw(out, key, "\"0x");
    append_hex(out, big_endian, sizeof big_endian);
    buffer_u8(out, '"');
}

void emit_hex(struct buffer *out, const char *key, struct bytes bytes)
{
    emit_raw(out, key, "\"");
    append_hex(out, bytes.data, bytes.size);
    buffer_u8(out, '"');
}

void emit_triple(struct buffer *out, const char *key, const uint32_t value[3])
{
    emit_array(out, key);
    for (size_t i = 0; i < 3; i++)
        emit_uint(out, NULL, value[i]);
    emit_array_end(out);
}

static bool is_plain(char character)
{
    return character >= ' ' && character < 0x7f && character != '"' && character != '\\';
}

static size_t append_special(struct buffer *out, const char *text)
{
    uint32_t character;
    const size_t length = utf8_decode(text, &character);
    if (!length)
        buffer_text(out, "\\ufffd");
    else if (character == '"' || character == '\\')
        buffer_printf(out, "\\%c", *text);
    else if (character_is_control(character))
        buffer_printf(out, "\\u%04" PRIx32, character);
    else
        buffer_append(out, text, length);
    return length ?: 1;
}

void emit_string(struct buffer *out, const char *key, const char *text)
{
    emit_raw(out, key, text ? "\"" : "null");
    if (!text)
        return;
    while (*text) {
        size_t plain = 0;
        while (is_plain(text[plain]))
            plain++;
        buffer_append(out, text, plain);
        text += plain ?: append_special(out, text);
    }
    buffer_u8(out, '"');
}

void emit_nonempty(struct buffer *out, const char *key, const char *text)
{
    emit_string(out, key, text && *text ? text : NULL);
}
