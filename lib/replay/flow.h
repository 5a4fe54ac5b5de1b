/* Static analysis of a listing's control flow: what holds whichever way its branches go. */
#pragma once

#include "replay/disassembly.h"
#include "replay/effects.h"

/* A summary of all paths from just after one instruction to just before another. */
struct paths {
    bool possible;  /* at least one path exists */
    bool joined;    /* other paths join them from elsewhere */
    bool turns_off; /* a lane may branch off them */
    bool may_leave; /* a call or a return is reachable from the start, on any path */
    struct effects effects;
};

/*
 * Summarises the paths from `from` to `to` that do not pass `avoided`, which may be 0. A path may
 * pass `to` and come to it again.
 */
struct error *flow_paths(struct listing *listing, uint64_t from, uint64_t to, uint64_t avoided,
                         struct paths *paths);

/* Finds the start of the straight-line code that every lane runs just before `address`. */
struct error *flow_straight_run(struct listing *listing, uint64_t address, uint64_t *start);

/*
 * A set of instructions to reach. A jump through a register may lead to any of them, so it counts
 * as a goal too.
 */
struct goals {
    const uint64_t *addresses;
    size_t count;
    uint64_t function; /* calls to this function are goals; 0 for none */
    bool returns;      /* all returns are goals */
};

/* The paths from a branch towards some goals, up to the instruction where they all meet. */
struct detour {
    bool possible;   /* a goal can be reached */
    uint64_t end;    /* the first instruction on every path; 0 if they end at different goals */
    bool may_return; /* a lane may return before it gets to `end` */
    bool may_exit;
    struct effects effects;
};

struct error *flow_detour(struct listing *listing, uint64_t branch, const struct goals *goals,
                          struct detour *detour);
