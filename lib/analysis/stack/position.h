/*
 * Finds the instruction to report for a lane. After a fault, a trap or a barrier, that is not the
 * instruction at the PC in the lane's row.
 */
#pragma once

#include "code/program.h"

/* The driver's numbers for the exceptions that the code tells apart. */
enum exception {
    EXCEPTION_NONE = 0,
    EXCEPTION_LANE_ILLEGAL_ADDRESS = 1,
    EXCEPTION_LANE_STACK_OVERFLOW = 2,
    EXCEPTION_DEVICE_STACK_OVERFLOW = 3,
    EXCEPTION_ILLEGAL_INSTRUCTION = 4,
    EXCEPTION_OUT_OF_RANGE = 5,
    EXCEPTION_MISALIGNED = 6,
    EXCEPTION_INVALID_SPACE = 7,
    EXCEPTION_INVALID_PC = 8,
    EXCEPTION_WARP_STACK_OVERFLOW = 9,
    EXCEPTION_DEVICE_ILLEGAL_ADDRESS = 10,
    EXCEPTION_LANE_MISALIGNED = 11,
    EXCEPTION_ASSERT = 12,
    EXCEPTION_LANE_SYSCALL = 13,
    EXCEPTION_ILLEGAL_ADDRESS = 14,
    EXCEPTION_LANE_NONMIGRATABLE_ATOMIC = 15,
    EXCEPTION_LANE_INVALID_ATOMIC = 16,
    EXCEPTION_MISALIGNED_PC = 23,
    EXCEPTION_MMU_FAULT = 30,
    EXCEPTION_USER_STACK_OVERFLOW = 35,
};

#define EXCEPTION_UNKNOWN UINT32_MAX

struct position {
    uint64_t pc;
    bool exact;          /* `pc` is an error PC */
    bool after_trap;     /* the lane has just run a trap instruction */
    bool after_barrier;  /* it is blocked in the instruction before `pc` */
    uint32_t first_call; /* the row of the backtrace that holds its caller */
    /* The instruction's location. After an assert, a trap or a barrier, it is just before `pc`. */
    const struct location *location;
};

/*
 * Finds the error PC for `exception`: that of `place->warp`, or else that of `place->sm` if the SM
 * raised the same exception. Returns false if there is none.
 */
bool place_error_pc(const struct place *place, uint64_t exception, uint64_t *pc);

/* Whether `place->lane` is in one of its warp's masks. A mask that is missing holds every lane. */
bool lane_in_mask(const struct place *place, enum field_id mask);

/* Whether `place->lane` was running when its warp stopped, or calling the driver to assert. */
bool lane_is_active(const struct place *place);

/* Whether `place->lane` faulted, asserted or trapped, or was active in a warp that did. */
bool lane_has_stopped(const struct place *place);

/* An active lane of a faulting warp is placed at the error PC, any other lane at its own PC. */
struct error *position_of_lane(struct program *program, const struct place *place,
                               struct position *position);

/* Sorts blocks, or the threads of a block, as CUDA counts them. */
int triple_compare(const uint32_t a[3], const uint32_t b[3]);

/* Sorts NULL last. */
int name_compare(const char *a, const char *b);
