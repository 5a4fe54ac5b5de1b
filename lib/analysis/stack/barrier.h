/* Finds the barrier that a lane is blocked in. Such a lane's PC is that of the next instruction. */
#pragma once

#include "analysis/stack/wait_cause.h"
#include "sass/instruction.h"

/* The driver's numbers for what a warp waits for. Drivers before r590 give none. */
enum barrier_scope {
    SCOPE_NONE = 0,
    SCOPE_WARP = 1,
    SCOPE_WARP_GROUP = 2,
    SCOPE_BLOCK = 3,
    SCOPE_CLUSTER = 4,
};

/* Whether `place->lane` has run `previous`, the instruction before its PC, and is blocked in it. */
struct error *barrier_blocks(const struct place *place, const struct sass_instruction *previous,
                             bool *blocks);

/*
 * Whether the instruction is griddepcontrol.wait, and the GPU of `place->grid` runs another kernel
 * that it may wait for. No real dump has shown whether a waiting lane's PC is at that instruction
 * or after it.
 */
struct error *grid_dependency_blocks(const struct place *place,
                                     const struct sass_instruction *instruction, bool *blocks);

/* Reads the barrier number and the thread count that the lane passed to a BAR instruction. */
struct error *barrier_read(const struct place *place, const struct sass_instruction *bar,
                           struct barrier_state *state);

/* Whether an instruction may arrive at the barrier of this number. */
bool barrier_may_arrive(const struct sass_instruction *instruction, uint64_t number);
