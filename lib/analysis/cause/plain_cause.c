#include "analysis/cause/plain_cause.h"

#include "analysis/cause/thresholds.h"
#include "replay/taint.h"

#define STACK_POINTER 1

static const struct cause stack_overflow = {ACTION_GROW_STACK, VERDICT_STACK_OVERFLOW};

void plain_cause_of_exception(struct fault *fault)
{
    const uint64_t exception = fault->exception;
    if (exception == EXCEPTION_LANE_STACK_OVERFLOW ||
        exception == EXCEPTION_DEVICE_STACK_OVERFLOW ||
        exception == EXCEPTION_WARP_STACK_OVERFLOW || exception == EXCEPTION_USER_STACK_OVERFLOW)
        fault->diagnosis.cause = stack_overflow;
}

/* A fixed offset from the stack pointer is out of range only if the frame itself is. */
static bool overflows_stack(const struct fault *fault, const struct sass_instruction *in)
{
    const struct sass_operand *address = &in->inputs[in->access.input];
    return fault->exception == EXCEPTION_OUT_OF_RANGE && in->access.space == SASS_LOCAL &&
           address->number == STACK_POINTER && address->uniform == SASS_ZERO;
}

static struct cause cause_of_address(const struct fault *fault)
{
    const bool global = fault->space == SPACE_GLOBAL;
    return (struct cause){
        .action = fault->diagnosis.action,
        .verdict = exception_is_misalignment(fault->exception) ? VERDICT_MISALIGNED : VERDICT_NONE,
        .space = fault->space,
        .size = fault->diagnosis.size,
        .is_untraced = global,
        .untraced_address = fault->address,
        .has_offset = !global,
        .offset = global ? 0 : (int64_t)fault->address,
    };
}

/*
 * If no load contributes to a shared offset, a loop or atomics must have counted it up past the
 * end.
 */
static struct error *recognise_shared_overrun(struct fault *fault, struct replay *replay)
{
    struct listing *listing;
    bool loaded = true;
    if (fault->exception != EXCEPTION_OUT_OF_RANGE || fault->address >= LARGEST_SHARED ||
        !replay->kernel)
        return NULL;
    TRY(disassembly_listing(&replay->code, replay->target, &listing));
    if (listing_holds(listing, replay->kernel->address))
        TRY(taint_loads_reach(listing, replay->target, &loaded));
    if (!loaded)
        fault->diagnosis.cause.verdict = VERDICT_OVERRUN;
    return NULL;
}

struct error *plain_cause_of_access(struct fault *fault, struct replay *replay,
                                    const struct sass_instruction *in)
{
    struct cause *cause = &fault->diagnosis.cause;
    if (overflows_stack(fault, in))
        *cause = stack_overflow;
    else if (fault->space && !cause->action)
        *cause = cause_of_address(fault);
    return fault->space == SPACE_SHARED && !cause->verdict ? recognise_shared_overrun(fault, replay)
                                                           : NULL;
}
