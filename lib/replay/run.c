#include "replay/run.h"

/* The fixed cost of a step, to which one unit is added for each lane. */
#define STEP_WORK 2

void run_abandon(struct replay *replay, lane_set lanes)
{
    EACH_LANE_IN (lane, lanes) {
        if (!replay->check.lanes[lane].refuted && !(replay->check.settled & lane_bit(lane)))
            check_admit(&replay->check, &replay->warp, lane, replay->passes.count);
        replay->flows[lane].state = LANE_ENDED;
    }
    replay->unfollowed |= lanes & ~replay->check.settled;
    replay->warp.uncertain |= lanes;
}

lane_set run_living_lanes(const struct replay *replay)
{
    lane_set living = 0;
    EACH_LANE_IN (lane, replay->lanes)
        living |= replay->flows[lane].state == LANE_ENDED ? 0 : lane_bit(lane);
    return living;
}

static bool goes_first(const struct lane_flow *a, const struct lane_flow *b)
{
    return a->state != b->state   ? a->state < b->state
           : a->depth != b->depth ? a->depth > b->depth
                                  : a->pc < b->pc;
}

/*
 * Picks the lanes that run next. Lanes wait at the compiler's reconvergence points while any other
 * lane can run. If all are waiting, the innermost go first: those in the deepest call, and then
 * those at the lowest address.
 */
static lane_set choose_lanes(struct replay *replay)
{
    const struct lane_flow *first = &replay->flows[first_lane(replay->lanes)];
    EACH_LANE_IN (lane, replay->lanes)
        if (goes_first(&replay->flows[lane], first))
            first = &replay->flows[lane];
    lane_set chosen = 0;
    EACH_LANE_IN (lane, replay->lanes)
        if (replay->flows[lane].pc == first->pc && replay->flows[lane].state == first->state)
            chosen |= lane_bit(lane);
    return first->state == LANE_ENDED ? 0 : chosen;
}

static struct error *read_extents(const struct step *step, struct pass *pass)
{
    const struct sass_instruction *in = step->instruction;
    if (in->operation == OP_BULK_COPY)
        return warp_read(step->warp, WHOLE_WARP, &in->inputs[2], 0, &pass->extents[0]);
    const size_t first = in->inputs[0].uniform + (in->access.kind == SASS_LOAD ? 2U : 1U);
    for (size_t i = 0; in->operation == OP_TENSOR_COPY && i < MOST_COORDINATES; i++)
        pass->extents[i] = warp_register(step->warp, WHOLE_WARP, first + i);
    return NULL;
}

static struct error *record_pass(struct replay *replay, const struct step *step)
{
    struct pass pass = {0};
    EACH_LANE_IN (lane, step->lanes) {
        struct pass_lane *given = &pass.of[lane];
        given->runs = step_accesses(step, lane);
        if (value_is_known(given->runs) && !given->runs.bits)
            continue;
        pass.lanes |= lane_bit(lane);
        if (replay->target_kind == TARGET_ACCESS) {
            const struct access access = step_access(step, lane);
            given->operand = access.address;
            given->space = access.space;
        } else if (replay->target_kind == TARGET_JUMP) {
            TRY(step_jump_target(step, lane, &given->operand));
        } else {
            given->operand.low = given->runs.origin ? given->runs : replay->flows[lane].condition;
        }
    }
    if (!pass.lanes)
        return NULL;
    if (replay->passes.count == LIMIT_REPLAY_PASSES)
        replay->work_left = 0;
    TRY(read_extents(step, &pass));
    return VECTOR_PUSH(&replay->passes, pass);
}

static void note_absence(struct replay *replay, const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    const unsigned lane = first_lane(step->lanes);
    if (in->access.kind == SASS_PREFETCH || replay->absent_count == MOST_ABSENT_ACCESSES ||
        (in->access.space != SASS_GLOBAL && in->access.space != SASS_GENERIC))
        return;
    for (size_t i = 0; i < replay->absent_count; i++)
        if (replay->absent[i].pc == in->address)
            return;
    const struct access access = step_access(step, lane);
    if (!step_accesses(step, lane).bits || access.space != SPACE_GLOBAL ||
        !pair_is_known(access.address))
        return;
    if (dump_region_at(replay->view.dump, pair_bits(access.address))) {
        replay->touched_dump = true;
    } else {
        replay->absent[replay->absent_count].pc = in->address;
        replay->absent[replay->absent_count++].address = access.address;
    }
}

static struct error *can_run_again(struct listing *listing, uint64_t pc, bool *again)
{
    struct paths paths;
    TRY(flow_paths(listing, pc, pc, 0, &paths));
    *again = paths.possible;
    return NULL;
}

/* In a lane that asserted, the registers are those of the driver's handler. */
static void compare_at_target(struct replay *replay, const struct step *step, unsigned lane)
{
    struct effects effects = {0};
    if (replay->target_kind == TARGET_ASSERT && step->instruction->flow == SASS_CALL)
        effects_include_everything(&effects);
    if (check_compare(&replay->check, &replay->warp, lane, &effects, replay->passes.count))
        replay->check.settled |= lane_bit(lane);
    replay->flows[lane].state = LANE_ENDED;
}

/*
 * Compares the lanes that have come to their recorded PC. A lane whose recorded PC is the target
 * has either faulted there at once, or come round to it again.
 */
static struct error *compare_arrivals(struct replay *replay, struct listing *listing,
                                      const struct step *step, lane_set lanes, size_t passes_before)
{
    struct check *check = &replay->check;
    const uint64_t pc = step->instruction->address;
    lane_set matched = 0;
    EACH_LANE_IN (lane, lanes & check->present & ~check->settled) {
        if (replay->stopped_at_target & lane_bit(lane)) {
            if (pc == replay->target && step->lanes & lane_bit(lane))
                compare_at_target(replay, step, lane);
        } else if (pc == check->lanes[lane].stop) {
            if (pc == replay->target && replay->flows[lane].has_passed)
                check_compare(check, &replay->warp, lane, NULL, passes_before);
            if (check_compare(check, &replay->warp, lane, NULL, replay->passes.count))
                matched |= replay->flows[lane].depth ? 0 : lane_bit(lane);
        }
    }
    bool again = true;
    if (matched)
        TRY(can_run_again(listing, pc, &again));
    check->settled |= again ? 0 : matched;
    return NULL;
}

static bool joins_lanes(const struct sass_instruction *in)
{
    return in->operation == OP_BSYNC || in->operation == OP_WARPSYNC || in->operation == OP_BAR;
}

static struct error *take_step(struct replay *replay, struct listing *listing, lane_set lanes)
{
    const struct lane_flow first = replay->flows[first_lane(lanes)];
    const struct sass_instruction *in;
    struct step step;
    TRY(listing_instruction(listing, first.pc, &in));
    step_prepare(&step, &replay->warp, in, lanes);
    if (first.state == LANE_RUNNING) {
        const size_t passes_before = replay->passes.count;
        if (first.pc == replay->target)
            TRY(record_pass(replay, &step));
        else if (step.lanes && in->access.kind)
            note_absence(replay, &step);
        if (replay->opening)
            opening_note(replay->opening, &step, lanes == run_living_lanes(replay));
        TRY(compare_arrivals(replay, listing, &step, lanes, passes_before));
    }
    const bool waits = first.state == LANE_RUNNING && joins_lanes(in);
    EACH_LANE_IN (lane, lanes) {
        struct lane_flow *flow = &replay->flows[lane];
        if (flow->state == LANE_ENDED)
            lanes &= ~lane_bit(lane);
        else
            flow->state = waits ? LANE_WAITING : LANE_RUNNING;
        flow->has_passed |= first.pc == replay->target;
    }
    step.lanes &= lanes;
    if (waits || !lanes)
        return NULL;
    if (in->flow != SASS_NEXT || in->operation == OP_BPT)
        return run_control(replay, &step, lanes);
    EACH_LANE_IN (lane, lanes)
        replay->flows[lane].pc += SASS_SIZE;
    return step_execute(&step);
}

static bool is_settled(const struct replay *replay)
{
    return replay->check.present && replay->check.settled == replay->check.present;
}

/*
 * Settled lanes that run on their own can show nothing new. They might also keep the other lanes
 * waiting for ever, as in a loop whose bound is garbage.
 */
static bool end_if_settled(struct replay *replay, lane_set lanes)
{
    if (lanes & ~replay->check.settled)
        return false;
    EACH_LANE_IN (lane, lanes)
        replay->flows[lane].state = LANE_ENDED;
    replay->warp.uncertain |= lanes;
    return true;
}

static enum replay_outcome outcome_of(const struct replay *replay)
{
    EACH_LANE_IN (lane, replay->check.present)
        if (!replay->check.lanes[lane].matches)
            return replay->work_left ? REPLAY_DIFFERS : REPLAY_TOO_LONG;
    return REPLAY_AGREES;
}

struct error *run_lanes(struct replay *replay, lane_set lanes, uint64_t pc)
{
    struct listing *listing = NULL;
    replay->lanes = lanes;
    EACH_LANE_IN (lane, lanes)
        replay->flows[lane] = (struct lane_flow){pc};
    while (replay->work_left && !is_settled(replay) && (lanes = choose_lanes(replay))) {
        if (end_if_settled(replay, lanes))
            continue;
        pc = replay->flows[first_lane(lanes)].pc;
        if (pc == replay->target && lanes & replay->halting)
            break;
        if (replay->opening && pc == replay->opening->end)
            break;
        run_charge(replay, STEP_WORK + (uint64_t)__builtin_popcount(lanes));
        if (!listing || !listing_holds(listing, pc))
            TRY(disassembly_listing(&replay->code, pc, &listing));
        if (listing)
            TRY(take_step(replay, listing, lanes));
        else
            run_abandon(replay, lanes);
    }
    if (!replay->work_left)
        replay->unfollowed |= replay->lanes & ~replay->check.settled;
    replay->outcome = outcome_of(replay);
    return replay->warp.graph.failed ? error_no_memory() : NULL;
}
