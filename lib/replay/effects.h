/* Summarises the registers and memory that a set of instructions may change. */
#pragma once

#include "sass/instruction.h"

/* Register Rn has slot n, and predicate Pn has slot FIRST_PREDICATE + n. */
#define FIRST_PREDICATE 256U
#define REGISTER_SLOTS (FIRST_PREDICATE + 8)

/* The summary is conservative: it may include more than the instructions change, but never less. */
struct effects {
    bool registers[REGISTER_SLOTS], uniforms[REGISTER_SLOTS];
    bool local, shared; /* memory */
    bool stores;        /* one of the included instructions may write some memory */
    bool calls;         /* some function may run */
    bool calls_outside; /* a function may run whose instructions are not included */
};

/*
 * Whether shared memory may change at this instruction other than by a plain store of this warp, as
 * it may at a barrier or an asynchronous copy.
 */
bool instruction_shares_memory(const struct sass_instruction *instruction);

/* Whether the instruction writes a register, so that its warp has to wait for the result. */
bool instruction_gives_value(const struct sass_instruction *instruction);

/*
 * The predicate that must hold, besides the guard, for the instruction to read memory. It is
 * SASS_ABSENT if there is none.
 */
const struct sass_operand *instruction_own_predicate(const struct sass_instruction *instruction);

void effects_include(struct effects *effects, const struct sass_instruction *instruction);
void effects_include_everything(struct effects *effects);

/*
 * Whether a register is callee-saved. This is the calling convention that .debug_frame gives for
 * every function from sm_75 to sm_120. R20 and R21 hold the return address.
 */
static inline bool register_survives_calls(size_t slot)
{
    return slot == 1 || slot == 2 ||
           (slot >= 16 && slot < SASS_ZERO && slot / 2 != 10 && (slot < 32 || slot & 4));
}

static inline bool effects_keep_register(const struct effects *effects, size_t slot)
{
    return !effects->registers[slot] && (!effects->calls_outside || register_survives_calls(slot));
}

static inline bool effects_keep_uniform(const struct effects *effects, size_t slot)
{
    return !effects->uniforms[slot] && !effects->calls_outside;
}
