/* A trap or an assert that ends a wait. doc/internals/waits.md explains the method. */
#pragma once

#include "analysis/stack/position.h"
#include "analysis/stack/wait_cause.h"

/* It owns nothing, and so may be copied. */
struct timeout {
    /* WAIT_RUNNING if the stop is no timeout. Its space is SPACE_NONE if the address is lost. */
    struct wait_cause cause;
    struct label location; /* of the flag, from a parameter; may be empty */
    struct label variable; /* the same, from the variable that it lies in */
    unsigned size;         /* of the flag, in bytes */
    bool came_late;        /* memory has since come to hold what the lane waited for */
};

/* Of `place->lane`, which has trapped or asserted at `position`. */
struct error *timeout_find(struct program *program, const struct place *place,
                           const struct position *position, struct timeout *timeout);

static inline bool timeout_is_found(const struct timeout *timeout)
{
    return timeout->cause.kind != WAIT_RUNNING;
}

/* Of a flag whose address is known, as cudcore-mem takes it. */
struct label timeout_location(const struct timeout *timeout);

/* "gave up waiting on the flag at param:0+20 (0x...), which holds 41, awaiting 42 or more" */
void timeout_describe(const struct timeout *timeout, struct buffer *out);
