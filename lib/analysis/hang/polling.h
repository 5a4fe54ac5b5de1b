/* Loops that do nothing but read a flag or an mbarrier until it changes. */
#pragma once

#include "analysis/hang/lookahead.h"
#include "analysis/stack/wait_cause.h"

struct polling {
    struct wait_cause cause; /* WAIT_RUNNING if the lane is in no such loop */
    /* The read, or the call in the loop that leads to it: the same from any PC of the loop. */
    uint64_t site;
    uint32_t returns; /* how many of the lane's calls lie between it and the loop's function */
    bool voted;       /* the lane would leave, but another of its warp may keep it */
    struct lane_read read;
};

/* Of the context's lane. Of the cause, it sets only the kind and the address. */
struct error *polling_find(struct lane_context *context, struct polling *polling);

/* Whether the lane would go on polling if the first test of its read came out this way. */
struct error *polling_continues(struct lane_context *context, const struct polling *polling,
                                bool test_holds, bool *continues);

/* Fills in the rest of the cause: the state of the mbarrier, or the flag's values. */
struct error *polling_explain(struct lane_context *context, struct polling *polling);

/* From this architecture on, an instruction tests an mbarrier, which has another layout. */
#define FIRST_WITH_MBARRIER_TEST 90
