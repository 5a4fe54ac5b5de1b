#include "triage/html_nights.h"

static int compare_nights(const void *left, const void *right)
{
    const struct chart_night *a = left, *b = right;
    return compare_u64(a->number, b->number);
}

static struct error *add_bug(struct chart *chart, struct map *by_number, const struct bug *bug)
{
    const night_list *nights = &bug->record->nights;
    VECTOR_EACH (night, nights) {
        size_t index = chart->nights.count;
        if (night->number == NIGHT_UNKNOWN) {
            chart->undated += night->dumps;
            continue;
        }
        if (!map_get(by_number, map_key(night->number, 0), &index)) {
            TRY(VECTOR_PUSH(&chart->nights, (struct chart_night){night->number}));
            TRY(map_put(by_number, map_key(night->number, 0), index));
        }
        chart->nights.items[index].dumps += night->dumps;
        if (night == nights->items && !bug->record->is_idle && !bug->record->is_undecided)
            chart->nights.items[index].first_seen += night->dumps;
    }
    return NULL;
}

struct error *chart_make(const struct triage *triage, struct chart *chart)
{
    SCOPED(map_release) struct map by_number = {0};
    VECTOR_EACH (bug, &triage->bugs)
        TRY(add_bug(chart, &by_number, bug));
    VECTOR_SORT(&chart->nights, compare_nights);
    if (chart->nights.count <= MOST_CHART_NIGHTS)
        return NULL;
    const size_t dropped = chart->nights.count - MOST_CHART_NIGHTS;
    for (size_t i = 0; i < dropped; i++)
        chart->earlier += chart->nights.items[i].dumps;
    memmove(chart->nights.items, chart->nights.items + dropped,
            MOST_CHART_NIGHTS * sizeof *chart->nights.items);
    chart->nights.count = MOST_CHART_NIGHTS;
    return NULL;
}

void chart_release(struct chart *chart)
{
    free(chart->nights.items);
}

void view_chart(struct view *view, const struct chart *chart)
{
    uint64_t most = 1;
    VECTOR_EACH (night, &chart->nights)
        most = max_u64(most, night->dumps);
    VECTOR_EACH (night, &chart->nights) {
        const bool is_first = night == chart->nights.items;
        const struct short_text date = format_night(night->number);
        const size_t year = strcspn(date.text, "-");
        view_open(view, "night");
        view_text(view, "date", date.text);
        view_text(view, "day", date.text + year + strlen("-"));
        if (is_first || night == chart->nights.items + chart->nights.count - 1 ||
            strncmp(date.text, format_night(night[-1].number).text, year) != 0)
            view_printf(view, "year", "%.*s", (int)year, date.text);
        view_flag(view, "after_gap", !is_first && night->number > night[-1].number + 1);
        view_count(view, "count", night->dumps);
        view_printf(view, "percent", "%" PRIu64, 100 * night->dumps / most);
        view_printf(view, "first", "%" PRIu64, night->first_seen);
        view_printf(view, "again", "%" PRIu64, night->dumps - night->first_seen);
        view_close(view);
    }
    view_count(view, "earlier", chart->earlier);
    view_count(view, "undated", chart->undated);
}

/* Both lists are sorted, so `*next` only moves forward. */
static uint64_t dumps_in_night(const night_list *nights, uint32_t number, size_t *next)
{
    while (*next < nights->count && nights->items[*next].number < number)
        ++*next;
    const bool is_seen = *next < nights->count && nights->items[*next].number == number;
    return is_seen ? nights->items[*next].dumps : 0;
}

/* A hexadecimal digit for each four nights. Its lowest bit is the earliest of them. */
static void print_bits(struct buffer *out, const struct chart *chart, const night_list *nights)
{
    size_t next = 0;
    for (size_t first = 0; first < chart->nights.count; first += 4) {
        unsigned digit = 0;
        for (size_t i = first; i < min_u64(first + 4, chart->nights.count); i++)
            if (dumps_in_night(nights, chart->nights.items[i].number, &next))
                digit |= 1U << (i - first);
        buffer_u8(out, (uint8_t) "0123456789abcdef"[digit]);
    }
}

void view_nights_seen(struct view *view, const struct chart *chart, const night_list *nights)
{
    const size_t count = chart->nights.count;
    size_t next = 0;
    print_bits(view_add(view, "night_bits"), chart, nights);
    for (size_t i = count - min_u64(count, MOST_STRIP_NIGHTS); count > 1 && i < count; i++) {
        const uint32_t number = chart->nights.items[i].number;
        const uint64_t dumps = dumps_in_night(nights, number, &next);
        view_open(view, "night");
        view_text(view, "date", format_night(number).text);
        if (dumps)
            view_amount(view, "dumps", dumps, "dump");
        view_close(view);
    }
}
