#include "analysis/cause/replayed_access.h"

#include "analysis/cause/explain.h"

#define BULK_UNIT 16

static void add_access(const struct address_rules *rules, struct lane_access lane,
                       struct warp_accesses *warp)
{
    lane.validity = lane_access_classify(rules, &lane);
    warp->lanes[warp->count++] = lane;
}

static struct lane_access access_of(const struct replay *replay, size_t pass, unsigned number)
{
    const struct pass_lane *given = &replay->passes.items[pass].of[number];
    const struct value_pair address = graph_current_pair(&replay->warp.graph, given->operand);
    struct lane_access lane = {number, replay_presence(replay, pass, number) == PRESENCE_CERTAIN,
                               KNOW_ADDRESS, given->space, pair_bits(address)};
    if (!given->space)
        lane.space = windows_resolve(replay->view.windows, &lane.address);
    /* Without bank 0, the replay has only assumed where the stack starts. */
    const bool assumed = lane.space == SPACE_LOCAL && address.low.flags & VALUE_UNCHECKED;
    if (!pair_is_known(address) || assumed)
        return (struct lane_access){number, lane.certain, .space = given->space ?: SPACE_GLOBAL};
    return lane;
}

static struct error *read_tensor_copy(struct replay *replay, const struct address_rules *rules,
                                      size_t pass, struct lane_access access,
                                      struct warp_accesses *warp)
{
    struct tensor_map map;
    struct cause_base base;
    uint64_t ends[2 * TENSOR_ROWS] = {0};
    TRY(tensor_map_read(replay, pass, &map, &base));
    const size_t count = map.has_coordinates ? tensor_map_extents(&map, ends) : 2;
    if (!map.has_coordinates)
        access.knowledge = KNOW_NOTHING;
    for (size_t i = 0; i < count; i++) {
        access.address = ends[i];
        add_access(rules, access, warp);
    }
    return NULL;
}

static struct error *read_copy(struct replay *replay, const struct address_rules *rules,
                               size_t pass, const struct sass_instruction *in,
                               struct warp_accesses *warp)
{
    const struct pass *made = &replay->passes.items[pass];
    struct lane_access first = access_of(replay, pass, first_lane(made->lanes)), last = first;
    if (replay_presence(replay, pass, first.lane) == PRESENCE_NONE)
        return NULL;
    if (in->operation == OP_TENSOR_COPY)
        return read_tensor_copy(replay, rules, pass, first, warp);
    const struct value count = graph_current(&replay->warp.graph, made->extents[0]);
    last.address += BULK_UNIT * (max_u64(count.bits & UINT16_MAX, 1) - 1);
    last.knowledge = value_is_known(count) ? last.knowledge : KNOW_NOTHING;
    add_access(rules, first, warp);
    add_access(rules, last, warp);
    return NULL;
}

struct error *replayed_accesses_read(struct replay *replay, const struct address_rules *rules,
                                     size_t pass, struct warp_accesses *warp)
{
    const struct sass_instruction *in;
    TRY(disassembly_instruction(&replay->code, replay->target, &in));
    warp->count = 0;
    if (in->operation == OP_TENSOR_COPY || in->operation == OP_BULK_COPY)
        return read_copy(replay, rules, pass, in, warp);
    EACH_LANE_IN (number, replay->passes.items[pass].lanes) {
        struct lane_access lane = access_of(replay, pass, number);
        lane_access_drop_padding(in, &lane);
        if (replay_presence(replay, pass, number) != PRESENCE_NONE)
            add_access(rules, lane, warp);
    }
    return NULL;
}

struct candidates candidates_none(const struct replay *replay, const struct address_rules *rules)
{
    return (struct candidates){rules, buffer_bytes(&replay->view.params.block)};
}

struct error *candidates_collect(struct replay *replay, const struct address_rules *rules,
                                 lane_set lanes, uint64_t pointer, struct candidates *candidates)
{
    *candidates = candidates_none(replay, rules);
    candidates->pointer = pointer;
    candidates->incomplete = replay->unfollowed & lanes || !replay->check.present;
    EACH_LANE_IN (lane, lanes & replay->check.present)
        candidates->incomplete |= replay->check.lanes[lane].open_ended;
    if (!rules->pointer_was_left_out)
        TRY(absent_is_unmapped(replay, &candidates->absent_is_unmapped));
    for (size_t pass = 0; pass < replay->passes.count && !candidates->settled; pass++) {
        struct warp_accesses warp;
        TRY(replayed_accesses_read(replay, rules, pass, &warp));
        candidates_add(candidates, &warp, lanes, pass);
    }
    return NULL;
}
