/* What the instructions of a listing imply, whichever way its branches go. */
#pragma once

#include "replay/disassembly.h"
#include "replay/effects.h"

/* All the ways from just after one instruction to just before another. */
struct paths {
    bool possible;  /* there is one */
    bool joined;    /* other ways come in from the side */
    bool turns_off; /* a lane may leave them */
    bool may_leave; /* after the start, a lane may call or return, wherever the end is */
    struct effects effects;
};

/* No way passes `avoided`, which may be 0. A way may pass `to`, and come to it again. */
struct error *flow_paths(struct listing *listing, uint64_t from, uint64_t to, uint64_t avoided,
                         struct paths *paths);

/* Where the instructions start that every lane runs just before the one at `address`. */
struct error *flow_straight_run(struct listing *listing, uint64_t address, uint64_t *start);

/* Instructions to get to. A jump through a register may lead to any, and so counts as one. */
struct goals {
    const uint64_t *addresses;
    size_t count;
    uint64_t function; /* calls to it are goals; 0 for none */
    bool returns;      /* so are all returns */
};

/* The ways from a branch to some goals, up to where they come together. */
struct detour {
    bool possible;   /* a goal can be reached */
    uint64_t end;    /* the first instruction that all pass; 0 if they end at different goals */
    bool may_return; /* a lane may return instead of coming there */
    bool may_exit;
    struct effects effects;
};

struct error *flow_detour(struct listing *listing, uint64_t branch, const struct goals *goals,
                          struct detour *detour);
