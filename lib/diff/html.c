/* Collects the values that fill templates/diff.html. */
#include "diff/html.h"

#include <ctype.h>

#define MOST_FACTS 50 /* of each aspect, and of noise */
#define MOST_DRIVER_REGIONS 20
#define LONGEST_CONTEXT 60 /* the most characters shown of two values' common prefix */

static bool is_in_word(char character)
{
    return isalnum((uint8_t)character) || (uint8_t)character >= 0x80;
}

static size_t word_start(const char *text, size_t at)
{
    while (at && is_in_word(text[at - 1]))
        at--;
    return at;
}

static void add_value(struct view *view, const char *side, const char *text, const char *other)
{
    view_open(view, "value");
    view_text(view, "side", side);
    view_flag(view, "absent", !text);
    if (text) {
        size_t equal = 0;
        while (other && text[equal] && text[equal] == other[equal])
            equal++;
        const size_t own = word_start(text, equal);
        const size_t from = own > LONGEST_CONTEXT ? word_start(text, own - LONGEST_CONTEXT) : 0;
        view_printf(view, "same", "%s%.*s", from ? "..." : "", (int)(own - from), text + from);
        view_text(view, "own", text + own);
    }
    view_close(view);
}

static struct error *add_fact(void *context, const struct diff_fact *fact)
{
    struct diff_page *page = context;
    struct view *view = &page->view;
    if (++*(fact->noise ? &page->noise_facts : &page->facts[fact->aspect]) > MOST_FACTS) {
        page->facts_left_out++;
        return NULL;
    }
    view_open(view, "fact");
    view_text(view, "aspect", aspect_name(fact->aspect));
    view_text(view, "noise", noise_name(fact->noise));
    view_text(view, "item", fact->item);
    add_value(view, "A", fact->a, fact->b);
    add_value(view, "B", fact->b, fact->a);
    view_close(view);
    return NULL;
}

static struct error *add_run(void *context, const struct diff_run *run)
{
    struct diff_page *page = context;
    return run->noise ? NULL : shown_changes_add_run(&page->region, run);
}

static struct error *add_not_finite(void *context, const struct diff_run *element)
{
    struct diff_page *page = context;
    return shown_changes_add_not_finite(&page->region, element);
}

static struct error *add_region(void *context, const struct diff_region *region)
{
    struct diff_page *page = context;
    return leading_changes_add_region(&page->regions, region, TAKE(page->region));
}

static struct error *add_buffer(void *context, const struct diff_buffer *changed,
                                const struct change_map *map)
{
    struct diff_page *page = context;
    return leading_changes_add_buffer(&page->tensors, changed, map);
}

static struct error *add_driver_region(void *context, const struct region *a,
                                       const struct region *b, uint64_t size, const char *reason)
{
    struct diff_page *page = context;
    struct view *view = &page->view;
    if (++page->driver_regions > MOST_DRIVER_REGIONS)
        return NULL;
    view_open(view, "driver_region");
    view_printf(view, "address", "0x%016" PRIx64, (a ?: b)->address);
    view_text(view, "size", format_size(size).text);
    view_flag(view, "only_b", !a);
    view_text(view, "reason", reason);
    view_close(view);
    return NULL;
}

static struct error *add_skipped(void *context, enum aspect aspect, const char *reason)
{
    struct diff_page *page = context;
    view_open(&page->view, "aspect");
    view_text(&page->view, "name", aspect_name(aspect));
    view_text(&page->view, "reason", reason);
    view_close(&page->view);
    return NULL;
}

static struct error *add_compared(void *context, enum aspect aspect, const char *about)
{
    struct diff_page *page = context;
    struct view *view = &page->view;
    const uint64_t differences = page->totals->differences[aspect];
    view_open(view, "aspect");
    view_text(view, "name", aspect_name(aspect));
    if (differences)
        view_amount(view, "differences", differences, "difference");
    if (!differences)
        view_text(view, "same", page->totals->skipped[aspect] ? "the rest is the same" : "same");
    if (!differences || aspect == ASPECT_CRASH)
        view_text(view, "about", about);
    else if (aspect == ASPECT_BUFFERS || aspect == ASPECT_MEMORY)
        view_printf(view, "about", "in %s", about);
    view_close(view);
    return NULL;
}

struct diff_listener diff_page_listener(struct diff_page *page)
{
    return (struct diff_listener){
        .context = page,
        .fact = add_fact,
        .run = add_run,
        .not_finite = add_not_finite,
        .region = add_region,
        .buffer = add_buffer,
        .driver_region = add_driver_region,
        .skipped = add_skipped,
        .compared = add_compared,
    };
}

static void add_heading(struct diff_page *page)
{
    struct view *view = &page->view;
    const struct tolerance *tolerance = &page->request->tolerance;
    view_flag(view, "is_diff", true);
    view_flag(view, "different", diff_found_any(page->totals));
    view_text(view, "result", diff_verdict(page->totals));
    diff_list_skipped(page->totals, view_add(view, "skipped"));
    if (tolerance->given)
        view_printf(view, "tolerance", "rtol %g, atol %g", tolerance->relative,
                    tolerance->absolute);
    for (size_t i = 0; i < COUNT_OF(page->dumps); i++) {
        OWNED(error_free) struct error *problem = dump_problem_error(page->dumps[i]);
        view_open(view, "side");
        view_text(view, "name", i ? "B" : "A");
        view_text(view, "path", page->paths[i]);
        view_text(view, "problem", problem ? problem->message : NULL);
        view_close(view);
    }
}

static void add_noise(struct view *view, const struct diff_totals *totals)
{
    for (enum noise noise = NOISE_NONE + 1; noise < NOISE_COUNT; noise++) {
        if (!totals->noise[noise])
            continue;
        view_open(view, "noise");
        view_text(view, "name", noise_name(noise));
        view_count(view, "count", totals->noise[noise]);
        view_close(view);
    }
}

struct error *diff_page_print(struct diff_page *page, struct printer *printer)
{
    struct view *view = &page->view;
    add_heading(page);
    view_tensors(view, &page->tensors);
    view_regions(view, &page->regions, !page->request->type);
    view_count(view, "more_facts", page->facts_left_out);
    view_count(view, "more_driver_regions",
               page->driver_regions - min_u64(page->driver_regions, MOST_DRIVER_REGIONS));
    add_noise(view, page->totals);
    return view_print(view, "diff.html", printer);
}

void diff_page_release(struct diff_page *page)
{
    view_release(&page->view);
    leading_changes_release(&page->tensors);
    leading_changes_release(&page->regions);
    shown_changes_free(page->region);
}
