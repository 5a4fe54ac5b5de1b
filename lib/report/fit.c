#include "report/fit.h"

#define ELLIPSIS "..."
#define HANGING_INDENT 4

/* Steps over one character, and gives its width. */
static size_t step(const char **text)
{
    uint32_t character;
    const size_t length = utf8_decode(*text, &character);
    const bool escaped = !length || character_is_control(character);
    *text += length ?: 1;
    return (length ?: 1) * (escaped ? strlen("\\xNN") : 1);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += step(&text);
    return width;
}

/* The length of the longest prefix of `text` that is no wider than `width`. */
static size_t length_within(const char *text, size_t width)
{
    const char *end = text;
    for (const char *next = text; *next; end = next) {
        const size_t more = step(&next);
        if (more > width)
            break;
        width -= more;
    }
    return (size_t)(end - text);
}

void text_append_cut(struct buffer *out, const char *text, size_t width)
{
    if (!text[length_within(text, width)]) {
        buffer_text(out, text);
        return;
    }
    buffer_append(out, text, length_within(text, width - min_u64(width, strlen(ELLIPSIS))));
    buffer_text(out, ELLIPSIS);
}

void text_append_fitted(struct buffer *out, const char *text, size_t width)
{
    size_t left = text_width(text);
    if (left > width) {
        text_append_cut(out, text, width / 3);
        while (left > width - width / 3)
            left -= step(&text);
    }
    buffer_text(out, text);
}

/* Finds the last space in the second half of a line, preferring a space after a semicolon. */
static const char *find_break(const char *text, size_t length)
{
    for (size_t at = length; at-- > length / 2 && at;)
        if (text[at] == ' ' && text[at - 1] == ';')
            return text + at;
    return memrchr(text + length / 2, ' ', length - length / 2);
}

void text_escape_wrapped(struct buffer *out, const char *text, size_t column)
{
    SCOPED(buffer_release) struct buffer line = {0};
    const size_t indent = column + HANGING_INDENT;
    for (;; column = indent) {
        size_t length = length_within(text, LINE_WIDTH - column);
        const char *space = text[length] ? find_break(text, length) : NULL;
        if (space)
            length = (size_t)(space - text);
        line.size = 0;
        buffer_append(&line, text, length);
        text_escape(out, buffer_string(&line));
        text += length + (space != NULL);
        if (!*text)
            break;
        buffer_printf(out, "\n%*s", (int)indent, "");
    }
    out->failed |= line.failed;
}
