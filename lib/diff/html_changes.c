/* Collects the values that fill templates/changes.html. */
#include "diff/html_changes.h"

#include "buffers/print.h"
#include "diff/html_map.h"
#include "diff/print.h"
#include "diff/print_buffers.h"
#include "memory/element_text.h"

#include <math.h>

#define MOST_MAPS 24
#define MOST_RUNS 3
#define MOST_NANS 3
#define REGION_MAP_ROWS 16

/*
 * A run or one element to show. Its name is kept as text, because the program that the name comes
 * from is closed before the page is printed.
 */
struct example {
    struct diff_run run; /* its count is 0 if there is no example */
    char *name;          /* empty if no variable or parameter names it */
};

/* The slots of a region's examples: its first new NaNs, first new infinity and first runs. */
enum {
    FIRST_NAN = 0,
    FIRST_INFINITY = FIRST_NAN + MOST_NANS,
    FIRST_RUN,
    EXAMPLE_COUNT = FIRST_RUN + MOST_RUNS
};

/* What the page shows of a tensor or a region. The map of a region counts bytes. */
struct shown_changes {
    struct change_map map;
    struct diff_buffer buffer;
    struct diff_region region;
    uint64_t changed_bytes;
    struct example examples[EXAMPLE_COUNT];
};

void shown_changes_free(struct shown_changes *shown)
{
    for (size_t i = 0; shown && i < EXAMPLE_COUNT; i++)
        free(shown->examples[i].name);
    free(shown);
}

/* A cell's size is a power of two, so that a reader can easily work out an offset. */
static void start_region_map(struct change_map *map, uint64_t size)
{
    map->cell_height = 1;
    map->cell_width = 8;
    while (map->cell_width * CHANGE_MAP_SIDE * REGION_MAP_ROWS < size)
        map->cell_width *= 2;
    const uint64_t cells = (size + map->cell_width - 1) / map->cell_width;
    map->columns = min_u64(cells, CHANGE_MAP_SIDE);
    map->width = map->cell_width * map->columns;
    map->rows = (cells + map->columns - 1) / map->columns;
}

static struct map_cell *cell_at(struct change_map *map, uint64_t offset)
{
    return &map->cells[offset / map->width][offset % map->width / map->cell_width];
}

static void mark_bytes(struct change_map *map, uint64_t offset, uint64_t end)
{
    for (uint64_t next; offset < end; offset = next) {
        next = min_u64((offset / map->cell_width + 1) * map->cell_width, end);
        cell_at(map, offset)->changed += next - offset;
    }
}

static struct error *start_region(struct shown_changes **shown, const struct region *region)
{
    if (*shown)
        return NULL;
    TRY(ALLOC(shown, 1));
    start_region_map(&(*shown)->map, region->bytes.size);
    return NULL;
}

static void keep_if_room(struct example *examples, size_t most, const struct diff_run *run)
{
    size_t used = 0;
    while (used < most && examples[used].run.count)
        used++;
    if (used < most)
        examples[used].run = *run;
}

struct error *shown_changes_add_not_finite(struct shown_changes **region,
                                           const struct diff_run *element)
{
    TRY(start_region(region, element->region));
    struct shown_changes *shown = *region;
    cell_at(&shown->map, element->address_a - element->region->address)->not_finite++;
    if (isnan(element_value(element->type, element->b[0])))
        keep_if_room(&shown->examples[FIRST_NAN], MOST_NANS, element);
    else
        keep_if_room(&shown->examples[FIRST_INFINITY], 1, element);
    return NULL;
}

/* Names the example after the variable or parameter that names `run`, which contains it. */
static struct error *name_example(struct example *example, struct diff_run run)
{
    SCOPED(buffer_release) struct buffer name = {0};
    run.offset += example->run.address_a - run.address_a;
    if (run.variable && run.offset >= run.variable->size)
        run.variable = NULL;
    diff_run_name(&name, &run);
    return buffer_take_string(&name, &example->name);
}

struct error *shown_changes_add_run(struct shown_changes **region, const struct diff_run *run)
{
    TRY(start_region(region, run->region));
    struct shown_changes *shown = *region;
    const uint64_t offset = run->address_a - run->region->address,
                   size = run->count * run->type->size;
    mark_bytes(&shown->map, offset, offset + size);
    shown->changed_bytes += size;
    keep_if_room(&shown->examples[FIRST_RUN], MOST_RUNS, run);
    for (struct example *example = shown->examples; example < shown->examples + EXAMPLE_COUNT;
         example++)
        if (example->run.count && !example->name && example->run.address_a - run->address_a < size)
            TRY(name_example(example, *run));
    return NULL;
}

static bool buffer_leads(const struct shown_changes *a, const struct shown_changes *b)
{
    return diff_buffer_compare(&a->buffer, &b->buffer) < 0;
}

static bool region_leads(const struct shown_changes *a, const struct shown_changes *b)
{
    const struct tally *x = &a->region.tally, *y = &b->region.tally;
    return (compare_u64(x->sure.new_nans, y->sure.new_nans)
                ?: compare_u64(x->sure.new_infinities, y->sure.new_infinities)
                ?: compare_u64(x->changed, y->changed)) > 0;
}

static void insert(struct leading_changes *list, struct shown_changes *shown,
                   __typeof__(buffer_leads) *leads)
{
    size_t at = list->count++;
    for (; at && leads(shown, list->items[at - 1]); at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = shown;
    if (list->count > MOST_SHOWN_CHANGES) {
        shown_changes_free(list->items[--list->count]);
        list->left_out++;
    }
}

struct error *leading_changes_add_region(struct leading_changes *list,
                                         const struct diff_region *region,
                                         struct shown_changes *runs)
{
    if (!runs)
        TRY(ALLOC(&runs, 1));
    runs->region = *region;
    insert(list, runs, region_leads);
    return NULL;
}

struct error *leading_changes_add_buffer(struct leading_changes *list,
                                         const struct diff_buffer *changed,
                                         const struct change_map *map)
{
    struct shown_changes *shown;
    TRY(ALLOC(&shown, 1));
    shown->map = *map;
    shown->buffer = *changed;
    insert(list, shown, buffer_leads);
    return NULL;
}

void leading_changes_release(struct leading_changes *list)
{
    for (size_t i = 0; i < list->count; i++)
        shown_changes_free(list->items[i]);
}

static void add_share(struct view *view, uint64_t part, uint64_t whole)
{
    const double percent = 100 * (double)part / (double)whole;
    view_printf(view, "percent", "%.9f", percent);
    if (percent < 0.1 || (percent > 99.9 && part < whole))
        view_text(view, "share", percent < 0.1 ? "<0.1%" : ">99.9%");
    else
        view_printf(view, "share", "%.3g%%", percent);
}

/* With `partial`, some changed values are of no known type, and may be NaNs that nobody counted. */
static void open_count(struct view *view, const char *key, uint64_t count, bool partial)
{
    view_open(view, "figure");
    view_text(view, "label", key);
    view_printf(view, "sort", "%" PRIu64, count);
    view_flag(view, "alarm", count);
    view_flag(view, "at_least", count && partial);
    if (count)
        view_count(view, "text", count);
    else
        view_text(view, "text", partial ? "unknown" : "0");
}

static void add_largest(struct view *view, const struct changes *changes, bool partial)
{
    view_open(view, "figure");
    view_text(view, "label", "largest");
    view_printf(view, "sort", "%.17g", changes->largest);
    view_flag(view, "at_least", changes->finite && partial);
    if (changes->finite)
        view_printf(view, "text", "%.4g", changes->largest);
    else
        view_text(view, "text", partial ? "unknown" : "none finite");
    view_close(view);
}

static void add_element(struct view *view, const char *key, const struct diff_buffer *changed,
                        uint64_t number)
{
    const struct tensor tensor = gpu_buffer_tensor(changed->a, changed->type);
    const struct tensor_index index = tensor_index_of(&tensor, number);
    index_to_text(view_add(view, key), &index);
}

static void add_tensor_figures(struct view *view, const struct diff_buffer *changed)
{
    const bool untyped = changed->type->class == ELEMENT_HEX;
    const struct changes *changes = untyped ? &(struct changes){0} : &changed->changes;
    add_element(view, "first", changed, changed->changes.first);
    add_largest(view, changes, untyped);
    open_count(view, "new NaNs", changes->new_nans, untyped);
    if (changes->new_nans)
        add_element(view, "first", changed, changed->first_nan);
    view_close(view);
    open_count(view, "new infinities", changes->new_infinities, untyped);
    if (changes->new_infinities)
        add_element(view, "first", changed, changed->first_infinity);
    view_close(view);
}

static void add_landmark(struct view *view, const struct diff_buffer *changed, uint64_t number,
                         const char *remark)
{
    view_open(view, "example");
    add_element(view, "place", changed, number);
    view_flag(view, "alarm", true);
    view_text(view, "remark", remark);
    view_close(view);
}

static void add_tensor_card(struct view *view, const struct shown_changes *shown)
{
    const struct diff_buffer *changed = &shown->buffer;
    const struct tensor tensor = gpu_buffer_tensor(changed->a, changed->type);
    view_tensor_map(view, &shown->map, &tensor);
    if (changed->changes.new_nans)
        add_landmark(view, changed, changed->first_nan, "first new NaN");
    if (changed->changes.new_infinities)
        add_landmark(view, changed, changed->first_infinity, "first new infinity");
    view_open(view, "example");
    add_element(view, "place", changed, changed->changes.first);
    view_text(view, "a", format_element_briefly(changed->type, changed->first_a).text);
    view_text(view, "b", format_element_briefly(changed->type, changed->first_b).text);
    view_text(view, "remark", "first change");
    view_close(view);
}

void view_tensors(struct view *view, const struct leading_changes *list)
{
    if (!list->count)
        return;
    view_open(view, "tensors");
    for (size_t i = 0; i < list->count; i++) {
        const struct diff_buffer *changed = &list->items[i]->buffer;
        view_open(view, "item");
        view_printf(view, "id", "tensor-%zu", i + 1);
        gpu_buffer_name(view_add(view, "name"), changed->a);
        gpu_buffer_form(view_add(view, "form"), changed->a);
        view_text(view, "pairing", diff_buffer_pairing_guessed(changed) ? "paired by order" : NULL);
        view_count(view, "changed", changed->changes.changed);
        add_share(view, changed->changes.changed, changed->changes.compared);
        add_tensor_figures(view, changed);
        if (i < MOST_MAPS)
            add_tensor_card(view, list->items[i]);
        view_close(view);
    }
    view_count(view, "more", list->left_out);
    view_close(view);
}

static void add_place(struct view *view, const char *key, const struct example *example)
{
    if (example->name && *example->name)
        view_text(view, key, example->name);
    else if (example->run.count)
        view_printf(view, key, "0x%016" PRIx64, example->run.address_a);
}

static void add_region_figures(struct view *view, const struct shown_changes *shown)
{
    const struct tally *tally = &shown->region.tally;
    const bool partial = tally_doubtful(tally) || tally->types->type->class == ELEMENT_HEX;
    const struct changes *sure = tally->types->type->class == ELEMENT_HEX && !tally_doubtful(tally)
                                     ? &(struct changes){0}
                                     : &tally->sure;
    add_place(view, "first", &shown->examples[FIRST_RUN]);
    add_largest(view, sure, partial);
    open_count(view, "new NaNs", sure->new_nans, partial);
    add_place(view, "first", &shown->examples[FIRST_NAN]);
    view_close(view);
    open_count(view, "new infinities", sure->new_infinities, partial);
    add_place(view, "first", &shown->examples[FIRST_INFINITY]);
    view_close(view);
}

static void add_region_card(struct view *view, const struct shown_changes *shown)
{
    view_region_map(view, &shown->map, shown->region.a->bytes.size);
    for (size_t i = 0; i < EXAMPLE_COUNT; i++) {
        const struct diff_run *run = &shown->examples[i].run;
        if (!run->count)
            continue;
        view_open(view, "example");
        add_place(view, "place", &shown->examples[i]);
        diff_run_values(view_add(view, "a"), run, run->a);
        diff_run_values(view_add(view, "b"), run, run->b);
        view_flag(view, "alarm", i < FIRST_RUN);
        if (i < FIRST_RUN)
            view_text(view, "remark", i < FIRST_INFINITY ? "new NaN" : "new infinity");
        else if (run->count > 1)
            view_printf(view, "remark", "%" PRIu64 " values in a row", run->count);
        view_close(view);
    }
}

static void add_region_form(struct buffer *out, const struct diff_region *region, bool guessed)
{
    buffer_text(out, format_size(region->a->bytes.size).text);
    for (size_t i = 0; i < region->tally.type_count; i++)
        buffer_printf(out, ", %s%s", region->tally.types[i].type->name, guessed ? "?" : "");
}

void view_regions(struct view *view, const struct leading_changes *list, bool types_guessed)
{
    if (!list->count)
        return;
    view_open(view, "regions");
    for (size_t i = 0; i < list->count; i++) {
        const struct diff_region *region = &list->items[i]->region;
        view_open(view, "item");
        view_printf(view, "id", "region-%zu", i + 1);
        view_printf(view, "name", "0x%016" PRIx64, region->a->address);
        add_region_form(view_add(view, "form"), region, types_guessed);
        if (region->pairing_guessed)
            view_printf(view, "pairing", "paired by guess with 0x%016" PRIx64, region->b->address);
        view_count(view, "changed", region->tally.changed);
        view_count(view, "doubtful", tally_doubtful(&region->tally));
        add_share(view, list->items[i]->changed_bytes, region->a->bytes.size);
        add_region_figures(view, list->items[i]);
        if (i < MOST_MAPS)
            add_region_card(view, list->items[i]);
        view_close(view);
    }
    view_flag(view, "guessed", types_guessed);
    view_count(view, "more", list->left_out);
    view_close(view);
}
