/*
 * Recognises a trap or an assert that is really a timeout: the lane gave up waiting on a flag or an
 * mbarrier. doc/internals/waits.md explains the method.
 */
#pragma once

#include "analysis/stack/position.h"
#include "analysis/stack/wait_cause.h"

/* It owns nothing, and so may be copied. */
struct timeout {
    /* WAIT_RUNNING if the stop is no timeout. Its space is SPACE_NONE if the address is lost. */
    struct wait_cause cause;
    struct short_text location; /* of the flag, from a parameter; may be empty */
    struct short_text variable; /* of the flag, from the variable that holds it; may be empty */
    unsigned size;              /* of the flag, in bytes */
    bool came_late;             /* the awaited value arrived after the lane gave up */
};

/* Examines `place->lane`, which has trapped or asserted at `position`. */
struct error *timeout_find(struct program *program, const struct place *place,
                           const struct position *position, struct timeout *timeout);

static inline bool timeout_is_found(const struct timeout *timeout)
{
    return timeout->cause.kind != WAIT_RUNNING;
}

/* The flag's location, in a form that cudcore-mem accepts. The flag's address must be known. */
struct short_text timeout_location(const struct timeout *timeout);

/*
 * Appends "gave up waiting on the flag at param:0+20 (0x...), which holds 41, awaiting 42 or more".
 */
void timeout_describe(const struct timeout *timeout, struct buffer *out);
