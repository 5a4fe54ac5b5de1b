/* Prints a report as a list of facts, each a label and a text, in any markup. */
#pragma once

#include "report/fit.h"

/* The layout of a line of MARKUP_TEXT. */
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
    const char *label; /* "" continues the previous fact */
    const char *text;  /* untrusted */
    enum tone tone;
};

struct fact_list {
    struct buffer *out; /* its `failed` is also set if formatting a fact runs out of memory */
    enum markup markup;
    bool full;   /* nothing is folded, shortened or left out */
    bool colour; /* for MARKUP_TEXT */

    /* For other markups, such as HTML: if set, this receives each fact instead of `out`. */
    void (*take)(void *context, const struct fact *fact);
    void *context;
};

void fact_print(const struct fact_list *list, const char *label, const char *format, ...)
    PRINTF(3, 4);

/* Like fact_print, but prints the contents of `text`, and then empties it. */
void fact_flush(const struct fact_list *list, const char *label, enum tone tone,
                struct buffer *text);

/* Prints a line without a label, such as a heading, and empties `text`. */
void line_flush(const struct fact_list *list, size_t indent, enum tone tone, struct buffer *text);

/*
 * How many of `count` items to show, given a limit of `most`. A single extra item is shown too,
 * since "and 1 more" would save nothing.
 */
static inline size_t facts_shown(const struct fact_list *list, size_t count, size_t most)
{
    return list->full || count <= most + 1 ? count : most;
}

/* Builds one fact from a list of items. Short items share a line. */
struct fact_items {
    const struct fact_list *list;
    const char *label; /* "" after the first line is printed */
    struct buffer line;
    size_t lines; /* printed so far */
};

void fact_items_add(struct fact_items *items, const char *format, ...) PRINTF(2, 3);

/* Prints the current line, unless it is empty. */
void fact_items_break(struct fact_items *items, enum tone tone);

/* Prints the current line, and releases `items`. */
void fact_items_end(struct fact_items *items);
