/*
 * Gets a lane past a branch on an unknown value. If the lane comes to the target again, it must
 * pass the point where all paths to the target meet. So it skips to that point, and forgets what
 * those paths write. If it does not come again, it has gone to its recorded PC, and the check says
 * whether that is possible.
 */
#include "replay/run.h"

static struct error *find_detour(struct replay *replay, struct listing *listing,
                                 struct crossing *crossing)
{
    const struct symbol *holder =
        symbols_function_at(&replay->code.module->symbols, replay->target);
    const struct goals in_order[] = {
        {&replay->target, 1, holder ? holder->address : 0},
        {replay->check.calls, replay->check.call_count},
        {.returns = true},
    };
    for (size_t i = 0; i < COUNT_OF(in_order) && !crossing->onward.possible; i++)
        TRY(flow_detour(listing, crossing->branch, &in_order[i], &crossing->onward));
    crossing->may_miss_target = crossing->onward.effects.calls && holder != replay->kernel;
    return NULL;
}

static struct error *find_crossing(struct replay *replay, uint64_t branch, uint64_t stop,
                                   const struct crossing **found)
{
    size_t index = replay->crossings.count;
    *found = NULL;
    if (!map_get(&replay->crossing_index, map_key(branch, stop), &index)) {
        struct crossing crossing = {branch, stop};
        struct listing *listing;
        TRY(disassembly_listing(&replay->code, branch, &listing));
        if (index == LIMIT_REPLAY_BRANCHES || !listing)
            return NULL;
        run_charge(replay, listing->count);
        TRY(find_detour(replay, listing, &crossing));
        if (stop != crossing.onward.end)
            TRY(flow_paths(listing, branch, stop, crossing.onward.end, &crossing.to_stop));
        TRY(VECTOR_PUSH(&replay->crossings, crossing));
        TRY(map_put(&replay->crossing_index, map_key(branch, stop), index));
    }
    *found = &replay->crossings.items[index];
    return NULL;
}

/* Whether the lane may have left here for good, by a path on which no registers can be compared. */
static bool may_leave_unseen(const struct replay *replay, const struct crossing *crossing,
                             unsigned lane)
{
    const struct symbols *symbols = &replay->code.module->symbols;
    const struct detour *onward = &crossing->onward;
    if (!(replay->check.present & lane_bit(lane)))
        return !onward->possible || onward->may_exit || onward->may_return;
    if (replay->stopped_at_target & lane_bit(lane))
        return false;
    const struct symbol *stopped_in = symbols_function_at(symbols, crossing->stop);
    if (stopped_in == symbols_function_at(symbols, crossing->branch))
        return false;
    return !onward->possible || onward->may_return ||
           (stopped_in != replay->kernel && (onward->effects.calls || onward->may_exit));
}

/* Whether a warp that stands at `stop` may have got there before the paths from the branch met. */
static struct error *may_stop_within(struct replay *replay, uint64_t branch, uint64_t stop,
                                     bool *may)
{
    const struct symbols *symbols = &replay->code.module->symbols;
    const struct crossing *crossing;
    TRY(find_crossing(replay, branch, stop, &crossing));
    *may = !crossing || crossing->to_stop.possible ||
           symbols_function_at(symbols, stop) != symbols_function_at(symbols, branch);
    return NULL;
}

struct error *run_unknown_branch(struct replay *replay, uint64_t branch, lane_set lanes,
                                 bool together)
{
    struct check *check = &replay->check;
    const struct crossing *crossing = NULL;
    const bool is_resident = replay->opening && !replay->opening->has_finished;
    bool may_stop = false;
    if (is_resident)
        TRY(may_stop_within(replay, branch, replay->opening->end, &may_stop));
    if (may_stop) {
        run_abandon(replay, replay->lanes);
        return NULL;
    }
    EACH_LANE_IN (lane, lanes) {
        const bool compared = check->present & ~replay->stopped_at_target & lane_bit(lane);
        TRY(find_crossing(replay, branch, compared ? check->lanes[lane].stop : 0, &crossing));
        if (!crossing || (crossing->onward.possible && !crossing->onward.end)) {
            run_abandon(replay, lanes);
            return NULL;
        }
        if (check->settled & lane_bit(lane))
            continue;
        if (crossing->to_stop.possible)
            check_compare(check, &replay->warp, lane, &crossing->to_stop.effects,
                          replay->passes.count);
        if (may_leave_unseen(replay, crossing, lane))
            check_admit(check, &replay->warp, lane, replay->passes.count);
    }
    if (!crossing)
        return NULL;
    const struct detour *onward = &crossing->onward;
    /* With no registers to check against, a lane that may have exited here is not followed. */
    const bool goes_on = onward->possible && (check->present || is_resident || !onward->may_exit);
    warp_forget(&replay->warp, lanes, &onward->effects);
    EACH_LANE_IN (lane, lanes) {
        replay->flows[lane].pc = onward->end;
        replay->flows[lane].state =
            goes_on && !(check->settled & lane_bit(lane)) ? LANE_RUNNING : LANE_ENDED;
    }
    if (!together && (!onward->possible || onward->may_exit || onward->may_return))
        replay->warp.uncertain |= lanes;
    replay->warp.uncertain |= lanes & check->settled;
    if (crossing->may_miss_target)
        replay->unfollowed |= lanes;
    return NULL;
}
