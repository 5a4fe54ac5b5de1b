/* Works out what one lane waits for, and where. */
#pragma once

#include "analysis/hang/polling.h"
#include "analysis/hang/reachability.h"
#include "analysis/stack/stack.h"

/* State that is reused from lane to lane. Set `context.program` and leave the rest zero. */
struct wait_reader {
    struct lane_context context; /* of the lane last read */
    struct lookahead start;      /* that lane, as the dump has it */
    struct loop_index loops;
};

void wait_reader_release(struct wait_reader *reader);

struct lane_wait {
    /* Its `cause` is set for every kind of wait, but polling_explain has not run. */
    struct polling polling;
    struct position position; /* of the barrier or the polling read; for a running lane, its own */
    uint64_t loop;            /* of a running lane: where its loop starts in the function, or 0 */
    uint32_t partners;        /* at a warp barrier: the lanes that it waits for */
};

/* The lanes of one warp that have the same PC and callers. One of them is analysed for all. */
struct team {
    struct hash128 calls;
    uint64_t pc, call_depth;
    uint32_t lanes; /* by their ids */
    uint32_t rows;  /* the same lanes, by their rows in the warp's table */
};

struct warp_teams {
    struct team items[WARP_LANES];
    size_t count;
};

/* Finds the wait of `place->lane`, which is in the team `own`. Resolve `place->grid` first. */
struct error *lane_wait_read(struct wait_reader *reader, const struct place *place,
                             const struct warp_teams *teams, const struct team *own,
                             struct lane_wait *wait);
