#include "base/html.h"

#include "base/embedded.h"
#include "base/limits.h"
#include "base/text.h"

/* Room kept for the markup that follows after lists have been cut short. */
#define CLOSING_SIZE KIB(512)

#define ELLIPSIS "\xe2\x80\xa6"

void view_release(struct view *view)
{
    free(view->nodes.items);
    buffer_release(&view->texts);
}

/* Ends the text of the newest node, and cuts a long one between two characters. */
static void end_text(struct view *view)
{
    struct view_node *node = &view->nodes.items[view->nodes.count - 1];
    struct buffer *texts = &view->texts;
    if (texts->size - node->text_at > LIMIT_PAGE_TEXT) {
        texts->size = node->text_at + LIMIT_PAGE_TEXT;
        for (int i = 0; i < 3 && (texts->data[texts->size] & 0xc0) == 0x80; i++)
            texts->size--;
        buffer_text(texts, ELLIPSIS);
    }
    node->text_size = texts->size - node->text_at;
    buffer_u8(texts, '\0');
}

struct buffer *view_add(struct view *view, const char *key)
{
    OWNED(error_free) struct error *error = VECTOR_RESERVE(&view->nodes, view->nodes.count + 2);
    view->texts.failed |= error != NULL;
    if (view->texts.failed)
        return &view->texts;
    struct view_node *nodes = view->nodes.items, *parent = &nodes[view->current];
    if (!view->nodes.count)
        nodes[view->nodes.count++] = (struct view_node){""};
    end_text(view);
    const size_t added = view->nodes.count++;
    nodes[added] = (struct view_node){key, .text_at = view->texts.size, .parent = view->current};
    *(parent->last_child ? &nodes[parent->last_child].next : &parent->first_child) = added;
    parent->last_child = added;
    return &view->texts;
}

void view_text(struct view *view, const char *key, const char *text)
{
    if (text)
        buffer_text(view_add(view, key), text);
}

void view_printf(struct view *view, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(view_add(view, key), format, arguments);
    va_end(arguments);
}

void view_flag(struct view *view, const char *key, bool set)
{
    view_text(view, key, set ? key : NULL);
}

static void append_count(struct buffer *out, uint64_t count)
{
    if (count >= 1000)
        append_count(out, count / 1000);
    buffer_printf(out, count >= 1000 ? ",%03u" : "%u", (unsigned)(count % 1000));
}

void view_count(struct view *view, const char *key, uint64_t count)
{
    if (count)
        append_count(view_add(view, key), count);
}

void view_amount(struct view *view, const char *key, uint64_t count, const char *noun)
{
    struct buffer *text = view_add(view, key);
    append_count(text, count);
    buffer_printf(text, " %s%s", noun, plural(count));
}

void view_open(struct view *view, const char *key)
{
    view_add(view, key);
    if (!view->texts.failed)
        view->current = view->nodes.count - 1;
}

void view_close(struct view *view)
{
    if (!view->texts.failed)
        view->current = view->nodes.items[view->current].parent;
}

struct page {
    const struct view *view;
    struct buffer *out;
    struct buffer shown; /* a text with its control characters spelled out */
    bool cut;
};

/* What is left to read of a template. */
struct template_text {
    const char *at, *end;
};

/* Every text enters the page through this function, which escapes it. */
static void print_escaped(struct page *page, const struct view_node *node)
{
    page->shown.size = 0;
    text_escape(&page->shown, (const char *)page->view->texts.data + node->text_at);
    for (const char *at = buffer_string(&page->shown); *at; at++)
        if (strchr("<>&\"'", *at))
            buffer_printf(page->out, "&#%d;", *at);
        else
            buffer_u8(page->out, (uint8_t)*at);
}

/* The first node with this key, from number `index` on among its siblings. */
static const struct view_node *find(const struct page *page, size_t index, const char *key)
{
    const struct view_node *nodes = page->view->nodes.items;
    for (; index; index = nodes[index].next)
        if ((nodes[index].text_size || nodes[index].first_child) &&
            strcmp(nodes[index].key, key) == 0)
            return &nodes[index];
    return NULL;
}

/* Prints the markup up to the next tag, without its indentation, and reads that tag. */
static bool next_tag(struct buffer *out, struct template_text *text, struct short_text *tag)
{
    const char *open = memmem(text->at, (size_t)(text->end - text->at), "{{", 2);
    const char *close = open ? memmem(open, (size_t)(text->end - open), "}}", 2) : NULL;
    for (const char *at = text->at; out && at < (close ? open : text->end); at++)
        if (!strchr(" \n", *at) || !out->size || out->data[out->size - 1] != '\n')
            buffer_u8(out, (uint8_t)*at);
    text->at = close ? close + 2 : text->end;
    if (close)
        *tag = short_printf("%.*s", (int)(close - open - 2), open + 2);
    return close;
}

static void print_template(struct page *page, const char *name, const struct view_node *node);
static struct template_text print_part(struct page *page, struct template_text text,
                                       const struct view_node *node);

static void print_each(struct page *page, struct template_text text, const struct view_node *node)
{
    for (; node && !page->cut; node = find(page, node->next, node->key)) {
        page->cut = page->out->size > LIMIT_PAGE_SIZE - CLOSING_SIZE;
        print_part(page, text, node);
    }
}

/*
 * Prints up to the tag that closes this part, and returns the rest of the template. If `node` is
 * NULL, it skips the part without printing.
 */
static struct template_text print_part(struct page *page, struct template_text text,
                                       const struct view_node *node)
{
    for (struct short_text tag;
         next_tag(node ? page->out : NULL, &text, &tag) && tag.text[0] != '/';) {
        const char sign = tag.text[0], *key = tag.text + (strchr("#?^>", sign) != NULL);
        const struct view_node *child = node ? find(page, node->first_child, key) : NULL;
        const bool present = child || (page->cut && strcmp(key, "cut") == 0);
        if (sign == '#') {
            print_each(page, text, child);
            text = print_part(page, text, NULL);
        } else if (sign == '?' || sign == '^') {
            text = print_part(page, text, present == (sign == '?') ? node : NULL);
        } else if (node && sign == '>') {
            print_template(page, key, node);
        } else if (child || (node && sign == '.')) {
            print_escaped(page, child ?: node);
        }
    }
    return text;
}

static void print_template(struct page *page, const char *name, const struct view_node *node)
{
    const struct bytes file = embedded_file(name);
    const char *text = (const char *)file.data;
    print_part(page, (struct template_text){text, text + file.size}, node);
}

struct error *view_print(struct view *view, const char *template, struct printer *printer)
{
    view_add(view, ""); /* ends the last text */
    TRY(buffer_check(&view->texts));
    struct page page = {view, &printer->text};
    print_template(&page, template, view->nodes.items);
    printer->text.failed |= page.shown.failed;
    buffer_release(&page.shown);
    return printer_flush(printer);
}
