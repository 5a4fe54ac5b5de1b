/* Shortens and wraps untrusted text. A width is the number of bytes after escaping. */
#pragma once

#include "base/text.h"

/* No line of a text report is wider. */
#define LINE_WIDTH 160

size_t text_width(const char *text);

/* Appends `text`, without its middle if it is too wide: paths and names differ at both ends. */
void text_append_fitted(struct buffer *out, const char *text, size_t width);

/* Appends `text`, without its end if it is too wide. */
void text_append_cut(struct buffer *out, const char *text, size_t width);

/* Appends `text`, escaped, to a line that has reached `column`, and wraps it with an indent. */
void text_escape_wrapped(struct buffer *out, const char *text, size_t column);
