/*
 * The nodes of a replay's graph that some values were computed from, through loads too.
 *
 * The GPU computes a 64-bit number as two words. The low word alone shows the whole formula, so
 * only low words are followed. The high words tell which numbers have 64 bits, and which have a
 * sign.
 */
#pragma once

#include "analysis/steps/term.h"
#include "base/hash.h"

struct cone_node {
    const struct node *node;
    bool followed;      /* part of the formula; if false, it only feeds high words */
    bool sign_extended; /* a high word is made of its sign */
    bool shifted_wide;  /* a high word takes the bits that a shift moves out of it */

    /* Set by lift.c and lift_division.c. */
    struct term *term;
    /* The latest high product that feeds this node; it may start a division. */
    const struct node *high_product;
    unsigned distance;          /* from that product, in instructions */
    struct value reciprocal_of; /* the divisor, if this node helps to compute its reciprocal */
};

struct cone {
    const struct graph *graph;
    VECTOR(struct cone_node) nodes; /* each after its operands */
    struct map index;
};

/*
 * Gathers the nodes that `roots` depend on. In a very long computation, only the LIMIT_REPLAY_SLICE
 * nodes nearest to the roots are followed.
 */
struct error *cone_gather(const struct graph *graph, const struct value_pair *roots, size_t count,
                          struct cone *cone);
void cone_release(struct cone *cone);

/*
 * The entry for a value, or NULL for a constant or a value outside the cone. All reads of one word
 * of bank 0 share an entry.
 */
struct cone_node *cone_find(const struct cone *cone, struct value value);

/* The high word of the 64-bit constant or load that starts at `low`; NULL if it has 32 bits. */
const struct node *cone_high_word(const struct cone *cone, const struct node *low);

/* A word of an input of a computed node. Inputs count as in sass/operations.h. */
struct value node_input(const struct graph *graph, const struct node *node, size_t input,
                        unsigned word);

/* Whether the node is the upper half of a product, as divisions compute it. */
bool node_is_high_product(const struct node *node);

/* Whether the node is read from a table of constants, at an index that the kernel computed. */
bool node_reads_table(const struct graph *graph, const struct node *node);

/* Whether the node asks if a 64-bit number is negative, which takes only the number's high word. */
bool node_tests_wide_sign(const struct graph *graph, const struct node *node,
                          struct value_pair *number);
