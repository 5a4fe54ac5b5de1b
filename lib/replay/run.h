/* One run of a replay: which lanes go where, and when. For the rest of lib/replay. */
#pragma once

#include "replay/execute.h"
#include "replay/replay.h"

/* What a branch on an unknown value comes to. It is worked out once for each branch. */
struct crossing {
    uint64_t branch, stop;
    struct detour onward; /* towards the target or, failing that, the lanes' calls or a return */
    bool may_miss_target; /* it may be run on the way, in a function that is called */
    struct paths to_stop; /* by ways that do not pass the detour's end */
};

/* Starts the lanes at `pc`, and runs until nothing more can be learned. Sets `outcome`. */
struct error *run_lanes(struct replay *replay, lane_set lanes, uint64_t pc);

/* Moves the lanes past an instruction that may change the flow. `lanes` are all that are at it. */
struct error *run_control(struct replay *replay, const struct step *step, lane_set lanes);

/* The same for lanes in which its condition is unknown. */
struct error *run_unknown_branch(struct replay *replay, uint64_t branch, lane_set lanes,
                                 bool together);

lane_set run_living_lanes(const struct replay *replay);

/* We cannot follow these lanes any further. */
void run_abandon(struct replay *replay, lane_set lanes);

/* Takes work from what is left. */
static inline void run_charge(struct replay *replay, uint64_t work)
{
    replay->work_left -= min_u64(replay->work_left, work);
}
