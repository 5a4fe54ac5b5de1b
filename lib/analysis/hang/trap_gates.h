/* Finds the "gates" of a trap or an assert: the branches by which a lane can have reached it. */
#pragma once

#include "analysis/hang/lookahead.h"
#include "replay/effects.h"

/* A branch of which one side leads nowhere but to the stop. A guarded stop is its own gate. */
struct gate {
    const struct sass_instruction *instruction;
    uint64_t other_side;
    bool stops_if_taken;
};

struct trap_gates {
    struct gate items[MOST_HELD_BRANCHES - 1];
    size_t count;        /* 0 if there are too many, or if a lane can also arrive without a gate */
    bool is_ungated;     /* every lane that enters the function comes to the stop */
    struct effects lost; /* registers that may be overwritten between a gate and the stop */
};

/* `stop` is the address of the trap, or of the call that reports the assert. */
struct error *trap_gates_find(struct listing *listing, uint64_t stop, struct trap_gates *gates);
