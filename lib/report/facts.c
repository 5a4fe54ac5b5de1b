#include "report/facts.h"

#define WIDEST_FACT 400 /* unless all is asked for */
#define ITEMS_WIDTH 130

static void write_text(const struct fact_list *list, size_t column, enum tone tone,
                       const char *text)
{
    static const char *const styles[] = {
        [TONE_ANSWER] = "33", [TONE_FAINT] = "2", [TONE_HEADING] = "1", [TONE_ALARM] = "1;31"};
    const char *style = list->colour ? styles[tone] : NULL;
    if (style)
        buffer_printf(list->out, "\033[%sm", style);
    text_escape_wrapped(list->out, text, column);
    buffer_text(list->out, style ? "\033[m\n" : "\n");
}

static void write_fact(const struct fact_list *list, const struct fact *fact)
{
    if (list->take) {
        list->take(list->context, fact);
    } else if (list->markup == MARKUP_MARKDOWN) {
        buffer_printf(list->out, "| %s | ", fact->label);
        text_markdown_plain(list->out, fact->text);
        buffer_text(list->out, " |\n");
    } else {
        buffer_printf(list->out, "%*s%-*s", FACT_INDENT, "", FACT_LABEL_WIDTH, fact->label);
        write_text(list, FACT_INDENT + FACT_LABEL_WIDTH, fact->tone, fact->text);
    }
}

void fact_flush(const struct fact_list *list, const char *label, enum tone tone,
                struct buffer *text)
{
    SCOPED(buffer_release) struct buffer cut = {0};
    text_append_fitted(&cut, buffer_string(text), list->full ? SIZE_MAX : WIDEST_FACT);
    write_fact(list, &(struct fact){label, buffer_string(&cut), tone});
    list->out->failed |= text->failed || cut.failed;
    text->size = 0;
}

void fact_print(const struct fact_list *list, const char *label, const char *format, ...)
{
    SCOPED(buffer_release) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    fact_flush(list, label, TONE_PLAIN, &text);
}

void line_flush(const struct fact_list *list, size_t indent, enum tone tone, struct buffer *text)
{
    buffer_printf(list->out, "%*s", (int)indent, "");
    write_text(list, indent, tone, buffer_string(text));
    list->out->failed |= text->failed;
    text->size = 0;
}

void fact_items_break(struct fact_items *items, enum tone tone)
{
    if (!items->line.size)
        return;
    fact_flush(items->list, items->label, tone, &items->line);
    items->label = "";
    items->lines++;
}

void fact_items_add(struct fact_items *items, const char *format, ...)
{
    SCOPED(buffer_release) struct buffer item = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&item, format, arguments);
    va_end(arguments);
    if (items->line.size + item.size > ITEMS_WIDTH)
        fact_items_break(items, TONE_PLAIN);
    buffer_printf(&items->line, "%s%s", items->line.size ? ", " : "", buffer_string(&item));
    items->list->out->failed |= item.failed || items->line.failed;
}

void fact_items_end(struct fact_items *items)
{
    fact_items_break(items, TONE_PLAIN);
    buffer_release(&items->line);
}
