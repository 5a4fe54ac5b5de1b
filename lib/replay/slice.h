/*
 * A slice is the part of a graph that one value was computed from. It can be evaluated again with
 * other inputs, to see how the value depends on them.
 */
#pragma once

#include "replay/compute.h"

/* A slice ends at loads and constants: it does not include the computation of their addresses. */
struct slice {
    struct graph *graph;
    struct value_pair root;
    VECTOR(struct node *) nodes; /* in the graph's order */
    bool is_condition;           /* set by the caller: the root is a predicate */
    bool partial;                /* it was cut at LIMIT_REPLAY_SLICE or LIMIT_REPLAY_TRIALS */
};

/* Builds the slice of `root`. The slice borrows the graph, and the caller releases the slice. */
struct error *slice_of(struct graph *graph, struct value_pair root, struct slice *slice);
void slice_release(struct slice *slice);

/* Whether the slice has a node of this kind. A partial slice is assumed to have every kind. */
bool slice_has(const struct slice *slice, enum node_kind kind);

/* Whether every value in it is known. */
bool slice_is_known(const struct slice *slice);

/* Whether `b` was read from `distance` bytes after `a`. With 0, whether both read the same word. */
bool nodes_read_alike(const struct graph *graph, const struct node *a, const struct node *b,
                      uint64_t distance);

/*
 * A substitution for slice_try. `low` and `high` get the two words of `bits`, and so do all nodes
 * that were read from the same place. Either may be NULL.
 */
struct trial {
    const struct node *low, *high;
    uint64_t bits;
    bool unknown_conditions; /* the value to assume for a selection's unknown condition */
    uint32_t literal;        /* if not 0, literal operands with this value get `bits` too */
};

/* Evaluates the root with the trial's substitution. Other unknown values count as zero. */
uint64_t slice_try(const struct slice *slice, struct trial trial);
