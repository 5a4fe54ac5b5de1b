/* Schedules the lanes during one run of a replay. This header is internal to lib/replay. */
#pragma once

#include "replay/execute.h"
#include "replay/replay.h"

/*
 * How to get past a branch on an unknown value. It is cached for each branch and recorded PC
 * (`stop`).
 */
struct crossing {
    uint64_t branch, stop;
    struct detour onward; /* towards the target or, failing that, the lanes' calls or a return */
    bool may_miss_target; /* a function that is called on the way may run the target */
    struct paths to_stop; /* the paths to `stop` that do not pass the detour's end */
};

/* Starts the lanes at `pc`, and runs until nothing more can be learned. Sets `outcome`. */
struct error *run_lanes(struct replay *replay, lane_set lanes, uint64_t pc);

/*
 * Moves the lanes past an instruction that may change control flow. `lanes` includes those whose
 * guard is false.
 */
struct error *run_control(struct replay *replay, const struct step *step, lane_set lanes);

/*
 * Moves lanes past a branch whose condition is unknown. `together` says that all living lanes are
 * at the branch with the same condition.
 */
struct error *run_unknown_branch(struct replay *replay, uint64_t branch, lane_set lanes,
                                 bool together);

lane_set run_living_lanes(const struct replay *replay);

/* Ends lanes that the replay cannot follow any further. */
void run_abandon(struct replay *replay, lane_set lanes);

/* Deducts `work` from the replay's budget. */
static inline void run_charge(struct replay *replay, uint64_t work)
{
    replay->work_left -= min_u64(replay->work_left, work);
}
