/* Compares the launches of two runs, which are paired by kernel. */
#include "diff/comparison.h"

static struct error *list_launch(void *context, struct place *place)
{
    struct side *side = context;
    const struct location *entry;
    TRY(program_locate_kernel(side->program, place, &entry));
    const struct row *crashed = &side->place.grid;
    const struct launch launch = {
        .device = place->device.number,
        .grid = place->grid.number,
        .kernel = location_real_frame(entry)->function ?: "",
        .primary = place->grid.table == crashed->table && place->grid.number == crashed->number,
    };
    return VECTOR_PUSH(&side->launches, launch);
}

static int compare_kernels(const void *a, const void *b)
{
    const struct launch *left = a, *right = b;
    return strcmp(left->kernel, right->kernel)
               ?: compare_u64(right->primary, left->primary)
                      ?: compare_u64(left->device, right->device)
                             ?: compare_u64(left->grid, right->grid);
}

struct error *launches_list(struct side *side)
{
    TRY(dump_walk(side->dump, KIND_GRIDS, list_launch, side));
    VECTOR_SORT(&side->launches, compare_kernels);
    return NULL;
}

static struct error *place_of_launch(const struct side *side, const struct launch *launch,
                                     struct place *place)
{
    struct table table;
    *place = (struct place){0};
    TRY(table_open(side->dump, NULL, KIND_DEVICES, &table));
    TRY(table_read(&table, launch->device, &place->device));
    TRY(table_open(side->dump, &place->device, KIND_GRIDS, &table));
    return table_read(&table, launch->grid, &place->grid);
}

static struct error *compare_pair(struct comparison *comparison, const struct launch *a,
                                  const struct launch *b, launch_comparer *compare)
{
    struct place places[SIDES];
    OWNED(free) char *prefix = NULL;
    TRY(place_of_launch(&comparison->sides[A], a, &places[A]));
    TRY(place_of_launch(&comparison->sides[B], b, &places[B]));
    TRY(a->primary ? string_copy(&prefix, "") : string_format(&prefix, "%s ", a->kernel));
    return compare(comparison, prefix, places);
}

struct error *compare_paired_launches(struct comparison *comparison, enum aspect aspect,
                                      launch_comparer *compare)
{
    const __auto_type a = &comparison->sides[A].launches;
    const __auto_type b = &comparison->sides[B].launches;
    size_t pairs = 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        const int order = i == a->count   ? 1
                          : j == b->count ? -1
                                          : strcmp(a->items[i].kernel, b->items[j].kernel);
        if (!order)
            TRY(compare_pair(comparison, &a->items[i], &b->items[j], compare));
        else if (aspect == ASPECT_LAUNCH)
            TRY(compare_strings(comparison, aspect, NOISE_SCHEDULING, "running",
                                order < 0 ? a->items[i].kernel : NULL,
                                order > 0 ? b->items[j].kernel : NULL));
        pairs += !order;
        i += order <= 0;
        j += order >= 0;
    }
    const bool cut = comparison->sides[A].fault.kind == CRASH_UNKNOWN ||
                     comparison->sides[B].fault.kind == CRASH_UNKNOWN;
    return pairs ? comparison_finish(comparison, aspect, "")
                 : comparison_skip(comparison, aspect,
                                   cut ? "a dump has lost its launches"
                                       : "no kernel is running in both");
}

static struct error *compare_grids(struct comparison *comparison, const char *prefix,
                                   const struct place places[SIDES])
{
    return compare_rows(comparison, ASPECT_LAUNCH, prefix, &places[A].grid, &places[B].grid);
}

struct error *compare_launches(struct comparison *comparison)
{
    return compare_paired_launches(comparison, ASPECT_LAUNCH, compare_grids);
}
