/* Lifting turns the nodes of a replay's graph into terms. See doc/internals/steps.md. */
#pragma once

#include "analysis/cause/trail.h"
#include "analysis/steps/cone.h"
#include "base/jsonfile.h"

/*
 * Tells whether a source file belongs to a library. A step in such a file is attributed to the line
 * that called the library.
 */
struct file_judge {
    bool (*is_library)(const json_t *rules, const char *path);
    const json_t *rules;
};

struct lifter {
    struct replay *replay;
    unsigned lane; /* the one that faulted */
    struct file_judge judge;
    uint64_t base; /* the pointer that the cause names, or 0 */
    struct cone cone;
    struct terms terms;
    VECTOR(struct site) sites; /* a cache, since a loop reaches each instruction often */
    struct map site_by_pc;
    unsigned divisions_tried;
};

void lifter_release(struct lifter *lifter);

/* Gives a term to each node that these values were computed from. */
struct error *lift_all(struct lifter *lifter, const struct value_pair *roots, size_t count);

/* Makes the instruction at `pc` the site of the terms that are made next. */
struct error *lift_move_to(struct lifter *lifter, uint64_t pc);

/* The term of a value that has been lifted. Only its low 32 bits are sure to be the value's. */
struct term *lifted(struct lifter *lifter, struct value value);

/*
 * The term for the 64-bit value of a pair. A part that the formula cannot explain is a TERM_OTHER.
 */
struct term *lifted_pair(struct lifter *lifter, struct value_pair pair);

/* Like lifted_pair, but for a global address it also marks the pointer with `is_address`. */
struct term *lifted_address(struct lifter *lifter, struct value_pair pair,
                            enum address_space space);

/*
 * The parts of lift_all. Those that return a term return NULL for a node that they do not handle.
 */

/* A special register, or a word of a constant bank. */
struct error *lift_name(struct lifter *lifter, const struct node *node, struct term **term);

/* Gives a load or a store of `size` bytes its declared type, and the name of its member. */
struct error *lift_type(struct term *access, unsigned size);

/* Takes the sign from a 32-bit value that was declared as unsigned. */
void lift_apply_sign(struct term *term);

/* A quotient or a remainder, which the GPU needs several instructions for. */
struct term *lift_division(struct lifter *lifter, struct cone_node *entry);

/* A comparison, or a value that depends only on comparisons. */
struct term *lift_condition(struct lifter *lifter, const struct node *node);

/* Integer arithmetic. */
struct term *lift_arithmetic(struct lifter *lifter, const struct node *node);
