/* Untrusted strings made safe to show, and numbers made easy to read. */
#pragma once

#include "base/buffer.h"

/* Decodes one UTF-8 character and returns its length, or 0 if the bytes are not one. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Whether a terminal would act on this character, or reorder its line for it. */
bool character_is_control(uint32_t character);

/* Appends `text` with control characters and invalid UTF-8 spelled as \xNN. */
void text_escape(struct buffer *out, const char *text);

/* Appends `text` as a Markdown code span that nothing in it can close. */
void text_markdown_code(struct buffer *out, const char *text);

/* Appends `text` to a Markdown paragraph, with a backslash before each special character. */
void text_markdown_plain(struct buffer *out, const char *text);

/* A short string, returned by value so that it can stand in an argument list. */
struct short_text {
    char text[64];
};

struct short_text short_printf(const char *format, ...) PRINTF(1, 2);

/* Formats a size, such as "512 B" or "11.3 MB". */
struct short_text format_size(uint64_t bytes);

/* Formats an index, such as "(1,0,0)". */
struct short_text format_triple(const uint32_t triple[3]);

/* The fewest digits that read back as `value`, in single or in double precision. */
struct short_text format_real(double value, bool single);

/* Reads all of `text` as a decimal number, or a hexadecimal one after "0x". "_" groups digits. */
bool text_to_number(const char *text, uint64_t *number);

/* What follows `prefix` in `text`, or NULL if `text` starts otherwise. */
const char *text_after(const char *text, const char *prefix);

bool text_ends_with(const char *text, const char *suffix);
