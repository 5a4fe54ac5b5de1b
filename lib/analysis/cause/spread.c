#include "analysis/cause/spread.h"

#include "analysis/cause/changes.h"
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/thresholds.h"

#define NEIGHBOURS_EACH_SIDE 32

/*
 * Lanes whose loads are at most this far apart are taken to read one member of an array of structs.
 */
#define LARGEST_STRUCT 64

/* One lane's load adds at most this many nodes: eight words, and the sums of its address. */
#define NODES_OF_A_LOAD 16

/* Where the other lanes loaded from, when one lane loaded its index. */
struct other_loads {
    uint64_t gap; /* to the nearest different address; 0 if there is none */
    bool share_address;
};

static struct other_loads other_loads_of(const struct graph *graph, const struct node *load)
{
    const size_t own = (size_t)(load - graph->nodes.items), reach = NODES_OF_A_LOAD * WARP_LANES;
    struct other_loads others = {0};
    uint64_t address, other;
    if (!node_address(graph, load, &address))
        return others;
    for (size_t i = own - min_u64(own, reach); i < min_u64(own + reach, graph->nodes.count); i++) {
        const struct node *node = &graph->nodes.items[i];
        if (node->kind != NODE_LOADED || node->instruction != load->instruction ||
            node->lane == load->lane || node->skipped != load->skipped ||
            !node_address(graph, node, &other))
            continue;
        others.share_address |= other == address;
        if (other != address)
            others.gap = min_u64(others.gap ?: UINT64_MAX, magnitude(other - address));
    }
    return others;
}

/* Without the pointer's memory, only an address before it or very far from it stands out. */
static bool can_be_judged(const struct cause *cause)
{
    return cause->base.capture == CAPTURE_PRESENT || cause->offset < 0 ||
           (uint64_t)cause->offset >= OUTLIER_DISTANCE;
}

static bool is_bad(const struct address_rules *rules, const struct cause *cause, uint64_t address)
{
    const int64_t offset = (int64_t)(address - cause->base.value);
    if (cause->base.capture == CAPTURE_PRESENT)
        return !dump_region_at(rules->dump, address);
    return offset < 0 ||
           (uint64_t)offset >=
               max_u64(OUTLIER_DISTANCE, magnitude((uint64_t)cause->offset)) / IN_ORDER_FACTOR;
}

struct error *spread_count_lanes(const struct trail *trail, const struct address_rules *rules,
                                 struct read_value read, struct cause *cause)
{
    const struct cause_index *index = &cause->index;
    struct spread counted = {0};
    struct warp_accesses warp;
    if (!can_be_judged(cause))
        return NULL;
    const struct other_loads others = other_loads_of(&trail->replay->warp.graph, read.low);
    if (!others.gap || others.share_address)
        return NULL;
    TRY(replayed_accesses_read(trail->replay, rules, trail->pass, &warp));
    EACH_ACCESS (lane, &warp) {
        if (lane->knowledge != KNOW_ADDRESS)
            return NULL;
        const bool bad = is_bad(rules, cause, lane->address);
        const int64_t moved = (int64_t)(lane->address - cause->base.value - (uint64_t)index->rest);
        counted.lanes++;
        counted.bad_lanes += bad;
        counted.alike_lanes += bad && index->scale > 0 &&
                               likeness_of(moved / index->scale, index->size) == index->likeness;
    }
    cause->spread = counted;
    return NULL;
}

static void count_neighbour(const struct address_rules *rules, struct cause *cause, int64_t value)
{
    const struct cause_index *index = &cause->index;
    struct spread *spread = &cause->spread;
    const uint64_t address =
        cause->base.value + (uint64_t)index->rest + (uint64_t)index->scale * (uint64_t)value;
    const bool is_first = !spread->neighbours++;
    spread->bad_neighbours += is_bad(rules, cause, address) || value == cause->inputs[0].value;
    spread->least = is_first || value < spread->least ? value : spread->least;
    spread->most = is_first || value > spread->most ? value : spread->most;
}

struct error *spread_count_neighbours(const struct trail *trail, const struct address_rules *rules,
                                      struct cause *cause)
{
    const struct cause_input *input = &cause->inputs[0];
    const struct read_value read = trail->inputs[0];
    /* Memory that has changed says nothing of what the kernel saw. */
    if (!can_be_judged(cause) || !cause->index.scale || !input->known || input->history ||
        input->space != SPACE_GLOBAL)
        return NULL;
    const uint64_t gap = other_loads_of(&trail->replay->warp.graph, read.low).gap;
    const uint64_t step = gap > input->size && gap <= LARGEST_STRUCT ? gap : input->size;
    for (int64_t n = -NEIGHBOURS_EACH_SIDE; n <= NEIGHBOURS_EACH_SIDE; n++) {
        const uint64_t address = input->address + step * (uint64_t)n;
        bool held = false;
        int64_t value;
        if (n && address >= input->pointer)
            TRY(read_value_peek(trail->replay, read, address, &held, &value));
        if (held) {
            count_neighbour(rules, cause, value);
        } else if (n && address >= input->pointer && dump_region_at(rules->dump, address)) {
            /*
             * A stripped dump keeps only a few of the neighbours, which would give a false picture.
             */
            cause->spread.neighbours = cause->spread.bad_neighbours = 0;
            return NULL;
        }
    }
    return NULL;
}
