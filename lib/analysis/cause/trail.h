/* Where in the graph of a replay a cause was found, for those who need more than the cause says. */
#pragma once

#include "analysis/cause/value_source.h"

/* It points into the replay's graph, and so is valid only until the replay runs again. */
struct trail {
    struct replay *replay;
    /*
     * The address, the condition of a check, or the target of a jump, as `lane` computed it in
     * `pass`. All three are zero, and `has_root` is false, if no single lane's was traced.
     */
    bool has_root;
    struct value_pair root;
    size_t pass;
    unsigned lane;
    /* The nodes that stand for the cause's `base` and for each of its `inputs`. */
    struct read_value pointer, inputs[MOST_CAUSE_INPUTS];
};

static inline void trail_start(struct trail *trail, size_t pass, unsigned lane)
{
    struct replay *replay = trail->replay;
    *trail = (struct trail){replay, true, replay->passes.items[pass].of[lane].operand, pass, lane};
}
