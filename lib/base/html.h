/*
 * Pages of HTML. Code gathers what a page says in a `view`, a tree of texts with keys, and the
 * files of templates/ hold all of the markup. In a template:
 *
 *   {{key}}               the text, escaped; {{.}} is that of the current node
 *   {{#key}}...{{/key}}   once for each child with this key, which becomes the current node
 *   {{?key}}...{{/key}}   once, if there is such a child
 *   {{^key}}...{{/key}}   once, if there is none
 *   {{>file}}             another template
 *
 * A key names a child of the current node only, and an empty text counts as none. No tag prints a
 * text unescaped. Put tags only between elements or within an attribute's double quotes.
 */
#pragma once

#include "base/alloc.h"
#include "base/printer.h"

/* Nodes link by index. The root is the first, so a link of 0 leads nowhere. */
struct view_node {
    const char *key;
    size_t text_at, text_size;
    size_t parent, first_child, last_child, next;
};

/* Like a buffer, a view remembers that it failed. A zeroed one is empty. Keys must outlive it. */
struct view {
    VECTOR(struct view_node) nodes;
    struct buffer texts;
    size_t current;
};

void view_release(struct view *view);

/* Adds a child to the current node. Append its text to the returned buffer before the next call. */
struct buffer *view_add(struct view *view, const char *key);

/* Adds a child with this text, or nothing if `text` is NULL. */
void view_text(struct view *view, const char *key, const char *text);
void view_printf(struct view *view, const char *key, const char *format, ...) PRINTF(3, 4);
void view_flag(struct view *view, const char *key, bool set);

/* Adds a number such as "1,048,576", or nothing if `count` is zero. */
void view_count(struct view *view, const char *key, uint64_t count);

/* Adds a text such as "1 dump" or "1,024 dumps". */
void view_amount(struct view *view, const char *key, uint64_t count, const char *noun);

/* Adds a child, which is the current node until it is closed. */
void view_open(struct view *view, const char *key);
void view_close(struct view *view);

/*
 * Prints the view through a template. Once the page nears LIMIT_PAGE_SIZE, lists are cut short and
 * {{?cut}} becomes true.
 */
struct error *view_print(struct view *view, const char *template, struct printer *printer);
