/* The facts of a report that show the faulting access: the lanes' addresses, and a tensor map. */
#include "report/text.h"

#define MOST_LANE_RUNS 3

const struct lane_access *warp_access_of_lane(const struct warp_accesses *warp, unsigned number)
{
    static const int severity[] = {[ADDRESS_GOOD] = 0, [ADDRESS_UNDECIDED] = 1, [ADDRESS_BAD] = 2};
    const struct lane_access *worst = NULL;
    EACH_ACCESS (lane, warp)
        if (lane->lane == number &&
            (!worst || severity[lane->validity] > severity[worst->validity]))
            worst = lane;
    return worst;
}

static const char *const validities[] = {
    [ADDRESS_UNDECIDED] = "", [ADDRESS_GOOD] = " (good)", [ADDRESS_BAD] = " (bad)"};

/* The lanes whose addresses are known and have the same validity. */
struct lane_group {
    uint32_t lanes;
    uint64_t low, high;
    uint64_t stride; /* from each lane's address to the next one's, if that is always the same */
};

static struct lane_group group_of(const struct warp_accesses *warp, enum address_validity validity)
{
    struct lane_group group = {.low = UINT64_MAX};
    const struct lane_access *before = NULL;
    for (unsigned number = 0; number < WARP_LANES; number++) {
        const struct lane_access *lane = warp_access_of_lane(warp, number);
        if (!lane || lane->knowledge != KNOW_ADDRESS || lane->validity != validity)
            continue;
        const uint64_t stride =
            before && lane->address > before->address ? lane->address - before->address : 0;
        group.stride = __builtin_popcount(group.lanes) == 1 || stride == group.stride ? stride : 0;
        group.lanes |= lane_bit(number);
        group.low = min_u64(group.low, lane->address);
        group.high = max_u64(group.high, lane->address);
        before = lane;
    }
    return group;
}

/* Prints "0-18, 20-31", or only the number of lanes if the list would be long. */
static void print_lane_set(struct buffer *out, uint32_t lanes)
{
    if (__builtin_popcount(lanes & ~(lanes << 1)) > MOST_LANE_RUNS) {
        buffer_printf(out, "%d of them", __builtin_popcount(lanes));
        return;
    }
    for (const char *separator = ""; lanes; separator = ", ") {
        const int first = __builtin_ctz(lanes),
                  end = first + __builtin_ctzll(~(uint64_t)(lanes >> first));
        buffer_printf(out, "%s%d", separator, first);
        if (end - first > 1)
            buffer_printf(out, "-%d", end - 1);
        lanes = (uint32_t)((uint64_t)lanes >> end << end);
    }
}

static void print_groups(struct fact_items *items, const struct warp_accesses *warp)
{
    static const enum address_validity order[] = {ADDRESS_BAD, ADDRESS_UNDECIDED, ADDRESS_GOOD};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const struct lane_group group = group_of(warp, order[i]);
        if (!group.lanes)
            continue;
        buffer_text(&items->line, items->line.size ? "; " : "");
        print_lane_set(&items->line, group.lanes);
        buffer_printf(&items->line, "%s: 0x%" PRIx64, validities[order[i]], group.low);
        if (group.high > group.low)
            buffer_printf(&items->line, " to 0x%" PRIx64, group.high);
        if (group.stride)
            buffer_printf(&items->line, ", %" PRIu64 " apart", group.stride);
    }
}

void report_print_lanes(const struct fact_list *list, const struct report *report)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "lanes"};
    const struct warp_accesses *warp = &report->diagnosis.lanes;
    if (!warp->count || warp->lanes[0].lane == warp->lanes[warp->count - 1].lane)
        return;
    if (!list->full) {
        print_groups(&items, warp);
        return;
    }
    EACH_ACCESS (lane, warp)
        if (lane->knowledge == KNOW_ADDRESS)
            fact_items_add(&items, "%u: 0x%" PRIx64 "%s", lane->lane, lane->address,
                           validities[lane->validity]);
}

static void print_numbers(struct buffer *out, const char *name, const int64_t *numbers,
                          size_t count)
{
    buffer_text(out, name);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%" PRId64 "%s", i ? "," : " (", numbers[i],
                      i + 1 == count ? ")" : "");
}

void report_print_tensor_map(const struct fact_list *list, const struct report *report)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const struct tensor_map *map = &report->diagnosis.cause.tensor_map;
    if (!map->rank)
        return;
    print_numbers(&text, "dims", map->dims, map->rank);
    print_numbers(&text, ", strides in bytes", map->strides, map->rank);
    print_numbers(&text, ", box", map->box, map->rank);
    buffer_text(&text, "; the innermost comes first");
    fact_flush(list, "tensor map", TONE_PLAIN, &text);
}
