/* Finds which of a dump's threads went wrong, and how. doc/summary.md gives the rules. */
#pragma once

#include "analysis/cause/diagnosis.h"
#include "analysis/stack/position.h"

enum crash_kind {
    CRASH_UNKNOWN,
    CRASH_IDLE,
    CRASH_SNAPSHOT,
    CRASH_TRAP,
    CRASH_ASSERT,
    CRASH_FAULT,
};

enum thread_basis {
    BASIS_NONE, /* no thread is named */
    BASIS_WARP,
    BASIS_INFERRED,
    BASIS_RECORDED,
};

struct fault {
    enum crash_kind kind;
    uint64_t exception; /* the driver's number; 0 for none */
    /*
     * The device, SM, grid, block, warp and lane, any of which may be missing. In a snapshot,
     * `basis` is BASIS_NONE and this is the first thread of the kernel whose name sorts first.
     * Kernels that only wait for the kernel before them are passed over.
     */
    struct place place;
    enum thread_basis basis;
    struct position position;      /* its location is NULL if there is no PC */
    const struct location *kernel; /* the kernel's entry; never NULL, but may have no function */
    enum address_space space;
    uint64_t address;
    uint64_t address_limit;  /* the top of the process's address space */
    uint64_t warps, devices; /* how many faulted, asserted or trapped */
    struct diagnosis diagnosis;
};

/*
 * Chooses the fault from what the driver recorded, without inference. `place.lane` may be any lane
 * of the faulting warp.
 */
struct error *fault_locate(const struct dump *dump, struct program *program, struct fault *fault);

/* Like fault_locate, and also infers the thread, address and cause where the evidence allows. */
struct error *fault_find(const struct dump *dump, struct program *program, struct fault *fault);

/* Like fault_find, and also passes the trail of the cause to `visitor`. */
struct error *fault_find_with(const struct dump *dump, struct program *program,
                              struct trail_visitor visitor, struct fault *fault);

/* Whether the kind is a trap, an assert or a fault. A snapshot is not a stop. */
static inline bool crash_kind_is_a_stop(enum crash_kind kind)
{
    return kind >= CRASH_TRAP;
}

/* The names that JSON uses; NULL for BASIS_NONE and no exception. */
const char *crash_kind_name(enum crash_kind kind);
const char *thread_basis_name(enum thread_basis basis);
const char *fault_exception_name(const struct fault *fault, struct short_text *spare);
