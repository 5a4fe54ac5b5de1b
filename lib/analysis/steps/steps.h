/* How a bad address, a failed check or a bad jump came about, in a few lines of arithmetic. */
#pragma once

#include "analysis/cause/fault.h"
#include "analysis/steps/lift.h"
#include "base/string_pool.h"

#define MOST_STEPS 12
#define MOST_STEP_INSTRUCTIONS 12

struct step_instruction {
    uint64_t pc_offset;
    const char *text;
};

struct traced_step {
    const char *text;        /* "blockIdx.x (5) × param:4 (8) + 3 = 43" */
    struct short_text value; /* decimal, or hexadecimal for an address; empty if unknown */
    const char *file;        /* NULL if unknown */
    uint32_t line;           /* 0 if unknown */
    uint64_t pc_offset;      /* of its last instruction, within that instruction's function */
    size_t rank;             /* 0 for the most informative step, then 1, and so on */
    struct step_instruction instructions[MOST_STEP_INSTRUCTIONS]; /* the last ones, in order */
    size_t instruction_count;
};

/* A zeroed list is empty. The last step is the access, the check or the jump itself. */
struct steps {
    VECTOR(struct traced_step) list;
    struct string_pool strings;
};

/* Leaves the list empty unless the steps arrive at the fault's own address. */
struct error *steps_trace(const struct fault *fault, const struct trail *trail,
                          struct file_judge judge, struct steps *steps);
void steps_release(struct steps *steps);
