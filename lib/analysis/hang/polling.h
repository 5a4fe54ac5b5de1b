/* Recognises polling loops, which do nothing but read a flag or an mbarrier until it changes. */
#pragma once

#include "analysis/hang/lookahead.h"
#include "analysis/stack/wait_cause.h"

/* With -G, an atomic load is several calls deep, so one pass of a loop may take this many steps. */
#define MOST_PASS_STEPS 2048

struct polling {
    struct wait_cause cause; /* WAIT_RUNNING if the lane is in no such loop */
    /*
     * The address of the read, or of the loop's call that leads to it. It is the same for any PC in
     * the loop.
     */
    uint64_t site;
    uint32_t returns; /* how many call levels the lane is below the loop's function */
    bool voted;       /* the lane would leave, but another lane's vote may keep it */
    bool is_unproved; /* it seems to poll, but counts as running because the address is lost */
    bool has_come;    /* set by polling_explain: the value that it last read is the awaited one */
    bool goes_round;  /* the lane's own instruction is part of each pass */
    struct lane_read read;
    /* A bit for each word of the read that is still in its register at the PC. */
    uint8_t words_in_registers;
};

/*
 * Finds whether the lane in `start` polls a known address. Only the kind and the address of the
 * cause are set. If the dump lacks local memory, this may add words to `start` that it recovers
 * from registers.
 */
struct error *polling_find(struct lookahead *start, struct polling *polling);

/*
 * Like polling_find, for a lane that timed out and has been put back into its loop. `start->held`
 * has the branches that lead out of the loop. The address may be unknown, and `cause.space` is then
 * SPACE_NONE. `end` receives the lane's state after a pass, with loop counters marked as clocks.
 */
struct error *polling_find_resumed(const struct lookahead *start, struct polling *polling,
                                   struct lookahead *end);

/* Whether the lane would go on polling if the first test of `read` came out this way. */
struct error *polling_continues(const struct lookahead *start, const struct lane_read *read,
                                bool test_holds, bool *continues);

/* Fills in the rest of the cause: the state of the mbarrier, or the flag's values. */
struct error *polling_explain(const struct lookahead *start, struct polling *polling);

/* From this architecture on, mbarriers have their own test instruction and a different layout. */
#define FIRST_WITH_MBARRIER_TEST 90
