/* Loops that do nothing but read a flag or an mbarrier until it changes. */
#pragma once

#include "analysis/hang/lookahead.h"
#include "analysis/stack/wait_cause.h"

/* With -G, an atomic load is several calls deep, so one pass of a loop may take this many steps. */
#define MOST_PASS_STEPS 2048

struct polling {
    struct wait_cause cause; /* WAIT_RUNNING if the lane is in no such loop */
    /* The read, or the call in the loop that leads to it: the same from any PC of the loop. */
    uint64_t site;
    uint32_t returns; /* how many of the lane's calls lie between it and the loop's function */
    bool voted;       /* the lane would leave, but another of its warp may keep it */
    bool goes_round;  /* the lane's own instruction is part of each pass */
    struct lane_read read;
    uint8_t words_in_registers; /* a bit for each word that the read's output keeps up to the PC */
};

/*
 * Whether a lane that starts like this polls a known address. Of the cause, it sets only the kind
 * and the address. If the dump lacks local memory, `start` may gain words of it from registers.
 */
struct error *polling_find(struct lookahead *start, struct polling *polling);

/*
 * The same for a lane that is put back into a loop which it left when its patience ran out. The
 * branches that lead out are in `start->held`. The address may be unknown: `cause.space` is then
 * SPACE_NONE. `end` is the lane after a pass, in which counts of passes are marked as clocks.
 */
struct error *polling_find_resumed(const struct lookahead *start, struct polling *polling,
                                   struct lookahead *end);

/* Whether the lane would go on polling if the first test of its read came out this way. */
struct error *polling_continues(const struct lookahead *start, const struct polling *polling,
                                bool test_holds, bool *continues);

/* Fills in the rest of the cause: the state of the mbarrier, or the flag's values. */
struct error *polling_explain(const struct lookahead *start, struct polling *polling);

/* From this architecture on, an instruction tests an mbarrier, which has another layout. */
#define FIRST_WITH_MBARRIER_TEST 90
