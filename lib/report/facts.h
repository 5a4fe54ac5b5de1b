/* Facts with a label each, which is how reports are told in any markup. */
#pragma once

#include "report/fit.h"

/* Of a line of MARKUP_TEXT. */
#define FACT_INDENT 4
#define FACT_LABEL_WIDTH 11

enum markup {
    MARKUP_TEXT,     /* indented lines that are safe to show on a terminal */
    MARKUP_MARKDOWN, /* the rows of a table of two columns */
};

enum tone {
    TONE_PLAIN,
    TONE_ANSWER,  /* what the reader came for */
    TONE_FAINT,   /* what is there for completeness */
    TONE_HEADING, /* of what follows */
    TONE_ALARM,   /* the heading of something new */
};

struct fact {
    const char *label; /* "" to continue the fact before */
    const char *text;  /* untrusted */
    enum tone tone;
};

struct fact_list {
    struct buffer *out; /* its `failed` also stands for the memory that wording a fact needs */
    enum markup markup;
    bool full;   /* nothing is folded, shortened or left out */
    bool colour; /* for MARKUP_TEXT */

    /* For another markup: if set, it gets each fact, and nothing is written to `out`. */
    void (*take)(void *context, const struct fact *fact);
    void *context;
};

void fact_print(const struct fact_list *list, const char *label, const char *format, ...)
    PRINTF(3, 4);

/* The same for the text that `text` holds, which is then emptied. */
void fact_flush(const struct fact_list *list, const char *label, enum tone tone,
                struct buffer *text);

/* A line of plain text that is no fact, such as a heading. Empties `text`. */
void line_flush(const struct fact_list *list, size_t indent, enum tone tone, struct buffer *text);

/* How many of `count` things to show, when `most` are enough for a glance. */
static inline size_t facts_shown(const struct fact_list *list, size_t count, size_t most)
{
    return list->full || count <= most + 1 ? count : most;
}

/* One fact of many items, of which the short ones share lines. */
struct fact_items {
    const struct fact_list *list;
    const char *label; /* "" once a line is out */
    struct buffer line;
    size_t lines; /* that are out */
};

void fact_items_add(struct fact_items *items, const char *format, ...) PRINTF(2, 3);

/* Ends the line, if one is begun. */
void fact_items_break(struct fact_items *items, enum tone tone);

/* Ends the line, and releases. */
void fact_items_end(struct fact_items *items);
