/* The part of a graph that one value was computed from, and what it would be had that differed. */
#pragma once

#include "replay/compute.h"

/* It ends at loads and constants: how their addresses were computed is no part of it. */
struct slice {
    struct graph *graph;
    struct value_pair root;
    VECTOR(struct node *) nodes; /* in the graph's order */
    bool is_condition;           /* set by the caller: the root is a predicate */
    bool partial;                /* it was cut at LIMIT_REPLAY_SLICE or LIMIT_REPLAY_TRIALS */
};

struct error *slice_of(struct graph *graph, struct value_pair root, struct slice *slice);
void slice_release(struct slice *slice);

/* Whether it has a node of this kind. One that is partial may have any. */
bool slice_has(const struct slice *slice, enum node_kind kind);

/* Whether every value in it is known. */
bool slice_is_known(const struct slice *slice);

/* Whether two nodes were read from the same word, or the second `distance` bytes further on. */
bool nodes_read_alike(const struct graph *graph, const struct node *a, const struct node *b,
                      uint64_t distance);

/* Other bits for one or two nodes, and for all that were read from the same place. */
struct trial {
    const struct node *low, *high;
    uint64_t bits;
    bool unknown_conditions; /* how selections on an unknown condition go */
    uint32_t literal; /* unless it is 0, operands that the code gives this value get `bits` */
};

/* The root's value in the trial. Whatever else is unknown counts as zero. */
uint64_t slice_try(const struct slice *slice, struct trial trial);
