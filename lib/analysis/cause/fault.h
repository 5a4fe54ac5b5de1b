/* Which of a dump's threads went wrong, and how. doc/summary.md gives the rules. */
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
     * Device, SM, grid, block, warp and lane, of which any may be none. In a snapshot this is the
     * first thread of the kernel whose name sorts first, among those that do not just wait for the
     * kernel before them, and `basis` is BASIS_NONE.
     */
    struct place place;
    enum thread_basis basis;
    struct position position;      /* its location is NULL if there is no PC */
    const struct location *kernel; /* its entry; never NULL, but may have no function */
    enum address_space space;
    uint64_t address;
    uint64_t address_limit;  /* of the process */
    uint64_t warps, devices; /* how many faulted, asserted or trapped */
    struct diagnosis diagnosis;
};

/* Chooses the fault, as far as the driver recorded it: `place.lane` may be any of its warp. */
struct error *fault_locate(const struct dump *dump, struct program *program, struct fault *fault);

/* The same and, where the evidence holds, its thread, address and cause. */
struct error *fault_find(const struct dump *dump, struct program *program, struct fault *fault);

/* The same, for a caller that needs to know what the cause rests on. */
struct error *fault_find_with(const struct dump *dump, struct program *program,
                              struct trail_visitor visitor, struct fault *fault);

/* Whether something went wrong, as it has not in a snapshot. */
static inline bool crash_kind_is_a_stop(enum crash_kind kind)
{
    return kind >= CRASH_TRAP;
}

/* The names that JSON uses; NULL for BASIS_NONE and no exception. */
const char *crash_kind_name(enum crash_kind kind);
const char *thread_basis_name(enum thread_basis basis);
const char *fault_exception_name(const struct fault *fault, struct short_text *spare);
