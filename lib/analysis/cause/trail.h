/*
 * A trail links a cause to the nodes of the replay's graph in which it was found. It is for callers
 * that need more detail than the cause holds.
 */
#pragma once

#include "analysis/cause/value_source.h"

/* A trail points into the replay's graph, so it is valid only until the replay runs again. */
struct trail {
    struct replay *replay;
    /*
     * `root` is the address, the condition of a check, or the target of a jump, as `lane` computed
     * it in `pass`. If no single lane was traced, `has_root` is false and the other three are zero.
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
