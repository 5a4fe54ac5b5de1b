/* Executes one instruction in a replayed warp. control.c handles those that change control flow. */
#pragma once

#include "replay/warp.h"

/* An instruction, and the lanes that are at it. */
struct step {
    struct warp *warp;
    const struct sass_instruction *instruction;
    lane_set lanes; /* leaves out lanes whose guard is known to be false */
};

void step_prepare(struct step *step, struct warp *warp, const struct sass_instruction *instruction,
                  lane_set lanes);
struct error *step_execute(const struct step *step);

/* The instruction's first access in one lane. A generic address is resolved to its space. */
struct access step_access(const struct step *step, unsigned lane);

/*
 * Whether the lane makes that access, which needs both its guard and the instruction's own
 * predicate to hold.
 */
struct value step_accesses(const struct step *step, unsigned lane);

/* Where a branch, a call or a return goes. */
struct error *step_jump_target(const struct step *step, unsigned lane, struct value_pair *target);

/* The parts of step_execute. */
struct error *step_transfer(const struct step *step, unsigned lane);
struct error *step_read_special(const struct step *step, unsigned lane);
struct error *step_shuffle(const struct step *step);
struct error *step_vote(const struct step *step);
struct error *step_match(const struct step *step);
struct error *step_reduce(const struct step *step);
struct error *step_elect(const struct step *step);

static inline struct tracer step_tracer(const struct step *step, unsigned lane)
{
    return (struct tracer){&step->warp->graph, step->instruction->uniform ? WHOLE_WARP : lane};
}

static inline void step_write(const struct step *step, unsigned lane, size_t output, unsigned word,
                              struct value value)
{
    warp_write(step->warp, lane, &step->instruction->outputs[output], word, value);
}
