/* What can be inferred of a stop: its instruction, its thread, its address and its cause. */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/cause/lane_access.h"

enum address_basis {
    ADDRESS_BASIS_NONE,
    ADDRESS_BASIS_REGISTERS,
    ADDRESS_BASIS_REPLAY,
};

/* It owns nothing, and so may be copied. */
struct diagnosis {
    char instruction[160]; /* at the error PC; empty if unknown */
    enum action action;    /* of that instruction */
    unsigned size;         /* in bytes, for each lane; 0 for a bulk copy */

    enum address_basis basis;
    bool has_range; /* without an address: it lies from `low` to `high` */
    uint64_t low, high;
    const char *declined; /* why a fault has no address */

    /* A thread that was found by replay, and that the dump has no row for. */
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

/* Is called once, with the fault fully diagnosed, if a replay was opened for it. */
struct trail_visitor {
    struct error *(*visit)(void *context, const struct trail *trail);
    void *context;
};

/* Sets the fault's basis, address and diagnosis, and may move `place.lane` within its warp. */
struct error *fault_diagnose(struct program *program, struct trail_visitor visitor,
                             struct fault *fault);
