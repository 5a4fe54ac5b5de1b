/* Arithmetic on values, of which some may be unknown. Each result gets its node in the graph. */
#pragma once

#include "replay/graph.h"

#define MOST_INPUT_WORDS (2 * SASS_MOST_INPUTS)

/* The words of an instruction's inputs, in order, and each output with its two words. */
struct computation {
    const struct sass_instruction *instruction;
    struct value inputs[MOST_INPUT_WORDS];
    size_t input_count;
    struct value outputs[SASS_MOST_OUTPUTS][2];
};

/* Sets the outputs, without adding nodes to the graph. */
void computation_evaluate(struct computation *computation);

/* Sets the outputs, and adds a node for each if any input has an origin. */
void computation_trace(struct computation *computation, struct graph *graph, unsigned lane);

/* What a NODE_COMPUTED would be with these operands. */
struct value node_evaluate(const struct node *node, const struct value *operands);

/* The graph and the lane in which the functions below record their results. */
struct tracer {
    struct graph *graph;
    unsigned lane;
};

struct value value_select(struct tracer tracer, struct value condition, struct value if_true,
                          struct value if_false);
/*
 * Simplifies `value` on the assumption that `condition` holds: `condition ? a : b` becomes a. Any
 * other value is returned unchanged.
 */
struct value value_assuming(const struct graph *graph, struct value value, struct value condition);

struct value value_multiply(struct tracer tracer, struct value value, uint32_t factor);
struct value_pair pair_add(struct tracer tracer, struct value_pair a, struct value_pair b);

/* As PRMT: each nibble of `choices` picks a byte of high:low or, with bit 3, that byte's sign. */
struct value value_permute(struct tracer tracer, struct value low, struct value high,
                           uint32_t choices);

/* The negation of a predicate. */
struct value value_not(struct tracer tracer, struct value predicate);
struct value value_and(struct tracer tracer, struct value a, struct value b);

/* The bits of `mask` from `inserted`, and the others from `value`. */
struct value value_insert(struct tracer tracer, struct value value, struct value inserted,
                          uint32_t mask);

/*
 * Combines two values as one step of a REDUX. The minimum or maximum of two known values keeps the
 * origin of the value that was chosen.
 */
struct value value_reduce(struct tracer tracer, const struct sass_instruction *in, struct value a,
                          struct value b);

/* A predicate: whether the one bit of `mask` is set. */
struct value value_test(struct tracer tracer, struct value value, uint32_t mask);
