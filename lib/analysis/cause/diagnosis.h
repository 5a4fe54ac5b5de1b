/* Infers the instruction, thread, address and cause of a fault, an assert or a trap. */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/cause/lane_access.h"

enum address_basis {
    ADDRESS_BASIS_NONE,
    ADDRESS_BASIS_REGISTERS,
    ADDRESS_BASIS_REPLAY,
};

/* A diagnosis owns no memory, so it may be copied. */
struct diagnosis {
    char instruction[160]; /* at the error PC; empty if unknown */
    enum action action;    /* what that instruction does */
    unsigned size;         /* in bytes, for each lane; 0 for a bulk copy */

    enum address_basis basis;
    bool has_range; /* the address is unknown, but lies from `low` to `high` */
    uint64_t low, high;
    const char *declined; /* why a fault has no address */

    /* Set if the replay found a thread that has exited, so that the dump has no row for it. */
    bool thread_exited;
    uint32_t block[3], thread[3];
    unsigned lane;

    /* The accesses of the pass that faulted or, if that is unknown, of the last pass. */
    struct warp_accesses lanes;
    struct cause cause;
};

/* The name that JSON uses; NULL for none. */
const char *address_basis_name(enum address_basis basis);

struct fault;
struct program;
struct trail;

/*
 * A callback that gets the trail of the cause. It is called once, after the fault is fully
 * diagnosed, and only if a replay was opened for the fault.
 */
struct trail_visitor {
    struct error *(*visit)(void *context, const struct trail *trail);
    void *context;
};

/*
 * Sets the fault's basis, address and diagnosis. It may change `place.lane` to another lane of the
 * same warp.
 */
struct error *fault_diagnose(struct program *program, struct trail_visitor visitor,
                             struct fault *fault);
