/* Turns the nodes of a replay's graph into terms. doc/internals/steps.md explains the method. */
#pragma once

#include "analysis/cause/trail.h"
#include "analysis/steps/cone.h"
#include "base/jsonfile.h"

/* Says whether a source file is a library's, so that a step goes by the line that called it. */
struct file_judge {
    bool (*is_library)(const json_t *rules, const char *path);
    const json_t *rules;
};

struct lifter {
    struct replay *replay;
    unsigned lane; /* the one that faulted */
    struct file_judge judge;
    struct cone cone;
    struct terms terms;
    VECTOR(struct site) sites; /* of the instructions so far, since a loop comes to each often */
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

/* The term whose 64 bits are those of the pair. It is a TERM_OTHER if the formula gives others. */
struct term *lifted_pair(struct lifter *lifter, struct value_pair pair);

/* The same for an address, in which the pointer is marked as one. */
struct term *lifted_address(struct lifter *lifter, struct value_pair pair,
                            enum address_space space);

/* The parts of lift_all. Those that return a term return NULL for a node that is not theirs. */

/* A special register, or a word of a constant bank. */
struct error *lift_name(struct lifter *lifter, const struct node *node, struct term **term);

/* A quotient or a remainder, which the GPU needs several instructions for. */
struct term *lift_division(struct lifter *lifter, struct cone_node *entry);

/* A comparison, or what comparisons alone decide. */
struct term *lift_condition(struct lifter *lifter, const struct node *node);

/* Integer arithmetic. */
struct term *lift_arithmetic(struct lifter *lifter, const struct node *node);
