#include "diff/comparison.h"

#include "dump/metadata.h"

const char *aspect_name(enum aspect aspect)
{
    static const char *const names[] = {"buffers", "crash",   "waits",   "device", "launch",
                                        "params",  "modules", "regions", "memory", "threads"};
    return names[aspect];
}

const char *noise_name(enum noise noise)
{
    static const char *const names[] = {NULL,   "relocation", "scheduling", "handle",
                                        "time", "driver",     "scratch",    "unread"};
    return names[noise];
}

bool diff_found_any(const struct diff_totals *totals)
{
    for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++)
        if (totals->differences[aspect])
            return true;
    return false;
}

const char *diff_verdict(const struct diff_totals *totals)
{
    const bool partial = memchr(totals->skipped, true, sizeof totals->skipped);
    return diff_found_any(totals) ? "different" : partial ? "same, as far as compared" : "same";
}

void diff_list_skipped(const struct diff_totals *totals, struct buffer *out)
{
    size_t listed = 0;
    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        if (totals->skipped[aspect])
            buffer_printf(out, "%s%s%s", listed++ ? ", " : "",
                          totals->compared[aspect] ? "part of " : "", aspect_name(aspect));
}

static struct error *side_open(struct side *side)
{
    TRY(program_open(side->dump, &side->program));
    TRY(fault_find(side->dump, side->program, &side->fault));
    TRY(report_from_fault(side->dump, side->program, &side->fault, REPORT_GROUPS, &side->report));
    side->omitted = side->report->origin.omitted;
    side->place = side->fault.place;
    TRY(place_find_context(side->dump, &side->place));
    side->windows = windows_of(&side->place.context);
    return launches_list(side);
}

static void comparison_release(struct comparison *comparison)
{
    pairing_release(&comparison->pairing);
    buffer_pairs_release(&comparison->buffer_pairs);
    buffer_release(&comparison->item);
    for (size_t i = A; i < SIDES; i++) {
        struct side *side = &comparison->sides[i];
        buffer_release(&comparison->texts[i]);
        driver_memory_release(&side->driver_memory);
        fingerprints_release(&side->fingerprints);
        free(side->launches.items);
        report_free(side->report);
        program_close(side->program);
    }
}

static const char *find_memory_skip_reason(const struct side sides[SIDES])
{
    if (sides[A].omitted & sides[B].omitted & OMIT_GLOBAL)
        return "both dumps were written without global memory";
    if ((sides[A].omitted | sides[B].omitted) & OMIT_GLOBAL)
        return sides[A].omitted & OMIT_GLOBAL ? "A was written without global memory"
                                              : "B was written without global memory";
    for (size_t i = A; i < SIDES; i++)
        if (sides[i].dump->status == DUMP_TRUNCATED && !sides[i].dump->regions.count)
            return i == A ? "A is truncated, and the addresses of its memory are lost"
                          : "B is truncated, and the addresses of its memory are lost";
    if (sides[A].dump->holes.count || sides[B].dump->holes.count)
        return sides[A].dump->holes.count ? "some of A was lost in its archive"
                                          : "some of B was lost in its archive";
    return NULL;
}

static struct error *anchor_params(const struct side sides[SIDES], anchor_list *anchors)
{
    const struct params *a = &sides[A].report->params, *b = &sides[B].report->params;
    for (size_t i = 0; i < a->list.count && i < b->list.count; i++) {
        struct anchor anchor;
        if (param_pointer(&a->list.items[i], &anchor.a) &&
            param_pointer(&b->list.items[i], &anchor.b))
            TRY(VECTOR_PUSH(anchors, anchor));
    }
    return NULL;
}

static struct error *anchor_banks(const struct side sides[SIDES], anchor_list *anchors)
{
    struct table banks[SIDES];
    for (size_t i = A; i < SIDES; i++) {
        if (!row_exists(&sides[i].place.grid))
            return NULL;
        TRY(table_open(sides[i].dump, &sides[i].place.grid, KIND_BANKS, &banks[i]));
    }
    for (uint32_t number = 0; number < banks[A].rows && number < banks[B].rows; number++) {
        struct row a, b;
        TRY(table_read(&banks[A], number, &a) ?: table_read(&banks[B], number, &b));
        if (row_get(&a, BANK_ID) == row_get(&b, BANK_ID))
            TRY(VECTOR_PUSH(anchors,
                            (struct anchor){row_get(&a, BANK_ADDRESS), row_get(&b, BANK_ADDRESS)}));
    }
    return NULL;
}

/* Adds anchors for paired buffers. Neighbours in a region that moved together need only one. */
static struct error *anchor_buffers(const struct comparison *comparison, anchor_list *anchors)
{
    const struct region *last = NULL;
    uint64_t last_shift = 0;
    VECTOR_EACH (pair, &comparison->buffer_pairs.list) {
        const struct anchor anchor = {pair->buffers[A]->address, pair->buffers[B]->address};
        const struct region *region = dump_region_at(comparison->sides[A].dump, anchor.a);
        if (region != last || anchor.b - anchor.a != last_shift)
            TRY(VECTOR_PUSH(anchors, anchor));
        last = region;
        last_shift = anchor.b - anchor.a;
    }
    return NULL;
}

static struct error *scan_side(struct comparison *comparison, struct side *side)
{
    const size_t most_regions =
        max_u64(comparison->sides[A].dump->regions.count, comparison->sides[B].dump->regions.count);
    const span_list *covered = &comparison->buffer_pairs.covered[side - comparison->sides];
    TRY(fingerprints_take(side->dump, most_regions, covered, &comparison->progress,
                          &side->fingerprints));
    TRY(driver_memory_find(&side->fingerprints, &side->driver_memory));
    uint64_t pointer;
    VECTOR_EACH (param, &side->report->params.list)
        if (param_pointer(param, &pointer))
            driver_memory_exclude(&side->driver_memory, pointer);
    return NULL;
}

static struct error *pair_regions(struct comparison *comparison)
{
    struct side *sides = comparison->sides;
    comparison->progress = (struct progress_part){
        .work = comparison->request->work,
        .total = dump_memory_size(sides[A].dump) + dump_memory_size(sides[B].dump),
    };
    TRY(scan_side(comparison, &sides[A]) ?: scan_side(comparison, &sides[B]));
    SCOPED(vector_release) anchor_list anchors = {0};
    TRY(anchor_params(sides, &anchors) ?: anchor_banks(sides, &anchors));
    TRY(anchor_buffers(comparison, &anchors));
    return pairing_find(&sides[A].fingerprints, &sides[B].fingerprints, &anchors,
                        &comparison->pairing);
}

struct error *diff_dumps(struct dump *a, struct dump *b, const struct diff_request *request,
                         struct diff_totals *totals)
{
    static struct error *(*const steps[])(struct comparison *) = {
        compare_buffers, compare_crashes, compare_waits,   compare_devices, compare_launches,
        compare_params,  compare_modules, compare_regions, compare_memory,  compare_threads,
    };
    *totals = (struct diff_totals){0};
    SCOPED(comparison_release)
    struct comparison comparison = {
        .request = request,
        .totals = totals,
        .sides = {{.name = "A", .dump = a}, {.name = "B", .dump = b}},
    };
    bool unrelated;
    TRY(side_open(&comparison.sides[A]) ?: side_open(&comparison.sides[B]));
    TRY(programs_differ(&comparison, &unrelated));
    comparison.memory_skip_reason = unrelated && !request->all
                                        ? "these are different programs; --all compares it anyway"
                                        : find_memory_skip_reason(comparison.sides);
    if (!comparison.memory_skip_reason)
        TRY(buffer_pairs_find(&comparison) ?: pair_regions(&comparison));
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(steps[i](&comparison));
    return NULL;
}
