/* Branches, calls and returns. */
#include "replay/run.h"

#define HASH_WORK 2

struct error *step_jump_target(const struct step *step, unsigned lane, struct value_pair *target)
{
    const struct sass_instruction *in = step->instruction;
    const struct sass_operand *distance = &in->inputs[2];
    struct value_pair added = {0};
    if (in->operation != OP_BRA && distance->kind != SASS_ABSENT) {
        TRY(warp_read(step->warp, lane, distance, 0, &added.low));
        if (distance->words == 2)
            TRY(warp_read(step->warp, lane, distance, 1, &added.high));
    }
    *target = pair_add(step_tracer(step, lane), added, pair_of(in->inputs[1].value));
    return NULL;
}

/* BRA.DIV and BRA.CONV choose between two versions of the same work. */
static struct error *condition_of(struct replay *replay, const struct step *step, unsigned lane,
                                  struct value *condition)
{
    const struct sass_instruction *in = step->instruction;
    const struct tracer tracer = step_tracer(step, lane);
    *condition =
        value_and(tracer, step->warp->guards[lane], warp_predicate(step->warp, lane, in->inputs));
    if (in->operation != OP_BRA)
        return NULL;
    struct value other = warp_predicate(step->warp, lane, &in->inputs[2]);
    if (sass_has(in, MOD_DIV) || sass_has(in, MOD_CONV)) {
        struct value mask = value_of(UINT32_MAX);
        if (in->inputs[2].kind == SASS_UNIFORM)
            TRY(warp_read(step->warp, lane, &in->inputs[2], 0, &mask));
        const lane_set wanted = in->inputs[2].inverted ? ~mask.bits : mask.bits;
        other =
            value_of(!(wanted & run_living_lanes(replay) & ~step->lanes) == sass_has(in, MOD_CONV));
    }
    *condition = value_and(tracer, *condition, other);
    return NULL;
}

/* The driver's own functions, such as printf and malloc, are in another module. */
static struct error *call(struct replay *replay, struct value_pair target, unsigned lane)
{
    struct lane_flow *flow = &replay->flows[lane];
    struct listing *callee = NULL;
    if (pair_is_known(target))
        TRY(disassembly_listing(&replay->code, pair_bits(target), &callee));
    if (callee) {
        flow->pc = pair_bits(target);
        flow->depth++;
        return NULL;
    }
    const bool may_be_ours = !pair_is_known(target) && target.low.origin &&
                             graph_node(&replay->warp.graph, target.low)->kind != NODE_CONSTANT;
    warp_forget(
        &replay->warp, lane_bit(lane),
        &(struct effects){.calls_outside = true, .local = may_be_ours, .shared = may_be_ours});
    if (may_be_ours) {
        check_admit(&replay->check, &replay->warp, lane, replay->passes.count);
        replay->unfollowed |= lane_bit(lane);
    }
    flow->pc += SASS_SIZE;
    return NULL;
}

static struct error *jump(struct replay *replay, const struct step *step, unsigned lane)
{
    const struct sass_instruction *in = step->instruction;
    struct lane_flow *flow = &replay->flows[lane];
    struct value_pair target;
    if (in->flow == SASS_EXIT || in->operation == OP_BPT) {
        flow->state = LANE_ENDED;
        return NULL;
    }
    TRY(step_jump_target(step, lane, &target));
    if (in->flow == SASS_CALL)
        return call(replay, target, lane);
    if (!pair_is_known(target))
        run_abandon(replay, lane_bit(lane));
    flow->pc = pair_bits(target);
    flow->depth -= in->flow == SASS_RETURN && flow->depth;
    return NULL;
}

/* An assert is attributed to the last branch whose condition is not a constant of the code. */
static void note_condition(struct lane_flow *flow, struct value condition)
{
    if (condition.origin || condition.flags)
        flow->condition = condition;
}

static uint64_t hash_slots(uint64_t hash, const struct value *slots)
{
    uint32_t bits[REGISTER_SLOTS];
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++)
        bits[slot] = slots[slot].bits;
    return hash128_chain((struct hash128){hash}, bits, sizeof bits).low;
}

/*
 * Detects a spin loop. If a loop comes round with unchanged registers, it waits for another warp to
 * change memory, which never happens in a replay.
 */
static bool is_waiting(struct replay *replay, const struct sass_instruction *in, unsigned lane,
                       struct value condition)
{
    struct lane_flow *flow = &replay->flows[lane];
    if (in->flow != SASS_BRANCH || !(condition.flags & VALUE_LOADED))
        return false;
    run_charge(replay, HASH_WORK);
    const uint64_t state = hash_slots(hash_slots(in->address, replay->warp.slots[lane]),
                                      replay->warp.slots[WHOLE_WARP]);
    const bool unchanged = state == flow->remembered_state;
    /* Brent's algorithm: saving the state at each power of two finds a cycle of any length. */
    if (__builtin_popcount(++flow->loaded_branches) == 1)
        flow->remembered_state = state;
    return unchanged;
}

struct error *run_control(struct replay *replay, const struct step *step, lane_set lanes)
{
    const struct sass_instruction *in = step->instruction;
    struct value conditions[WARP_LANES];
    lane_set unknown = 0;
    bool together = lanes == run_living_lanes(replay);
    EACH_LANE_IN (lane, lanes) {
        conditions[lane] = step->warp->guards[lane];
        if (step->lanes & lane_bit(lane))
            TRY(condition_of(replay, step, lane, &conditions[lane]));
        together &= conditions[lane].origin &&
                    conditions[lane].origin == conditions[first_lane(lanes)].origin;
    }
    EACH_LANE_IN (lane, lanes) {
        note_condition(&replay->flows[lane], conditions[lane]);
        if (!value_is_known(conditions[lane]) || is_waiting(replay, in, lane, conditions[lane]))
            unknown |= lane_bit(lane);
        else if (conditions[lane].bits)
            TRY(jump(replay, step, lane));
        else
            replay->flows[lane].pc += SASS_SIZE;
    }
    return unknown ? run_unknown_branch(replay, in->address, unknown, together) : NULL;
}
