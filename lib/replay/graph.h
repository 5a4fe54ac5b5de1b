/* The values of a replay, and the data-flow graph that records where each came from. */
#pragma once

#include "base/alloc.h"
#include "replay/arithmetic.h"
#include "state/address.h"

#define WARP_LANES 32
#define WHOLE_WARP WARP_LANES /* in place of a lane's number */

/* An instruction's outputs inherit these flags from its inputs. */
enum value_flag {
    VALUE_UNKNOWN = 1,   /* its bits are zero, and mean nothing */
    VALUE_UNCHECKED = 2, /* the GPU may rightly hold other bits, so do not compare */
    VALUE_LOADED = 4,    /* it depends on what memory held when the dump was written */
    VALUE_STACK = 8,     /* it may be part of a generic address of local memory */
};

/* A register's 32 bits, or a predicate's one. */
struct value {
    uint32_t bits;
    uint32_t origin : 28; /* a node; 0 if the code alone gives the value, or it was not traced */
    uint32_t flags : 4;
};

struct value_pair {
    struct value low, high;
};

#define UNKNOWN_VALUE ((struct value){.flags = VALUE_UNKNOWN | VALUE_STACK})

static inline struct value value_of(uint64_t bits)
{
    return (struct value){(uint32_t)bits};
}

static inline bool value_is_known(struct value value)
{
    return !(value.flags & VALUE_UNKNOWN);
}

static inline struct value value_with(struct value value, unsigned flags)
{
    value.flags = (value.flags | flags) & 0xf;
    return value;
}

static inline struct value_pair pair_of(uint64_t bits)
{
    return (struct value_pair){value_of(bits), value_of(bits >> 32)};
}

static inline bool pair_is_known(struct value_pair pair)
{
    return value_is_known(pair.low) && value_is_known(pair.high);
}

static inline uint64_t pair_bits(struct value_pair pair)
{
    return (uint64_t)pair.high.bits << 32 | pair.low.bits;
}

enum node_kind {
    NODE_OPAQUE,   /* nothing is known of where it came from */
    NODE_SPECIAL,  /* the index of a thread or a block, or the like */
    NODE_COMPUTED, /* by `instruction`; its operands are the words of the inputs, in order */
    NODE_CONSTANT, /* the word at `offset` of `bank` */
    /*
     * A load of `size` bytes from `space` by `instruction`. Its operands are the two words of the
     * address, and the value that the warp had stored there before a barrier.
     */
    NODE_LOADED,
};

/* A node comes after its operands. */
struct node {
    const struct sass_instruction *instruction;
    struct value value;
    uint32_t operands; /* the index of its first operand in graph.operands */
    uint8_t kind, operand_count;
    uint8_t lane; /* the lane that produced the value */
    union {
        uint8_t special; /* an enum sass_special */
        struct {
            uint8_t output, word;
        };
        struct {
            uint8_t bank;
            uint16_t offset;
        };
        struct {
            uint8_t space, size;
            uint8_t skipped; /* bytes between the address and this word */
        };
    };
    uint32_t visit, trial; /* for replay/slice.c */
};

/*
 * As with struct buffer, a failure is sticky. Once the graph is full or has failed, new values have
 * no origin.
 */
struct graph {
    VECTOR(struct node) nodes;
    VECTOR(struct value) operands;
    uint32_t traced; /* the lanes that get nodes */
    bool full;       /* it has reached LIMIT_REPLAY_VALUES */
    bool failed;     /* memory ran out */
    uint32_t visits;
    uint64_t nodes_tried; /* by all slices; see LIMIT_REPLAY_TRIALS */
};

void graph_release(struct graph *graph);

/* Forgets all nodes, and keeps the memory. */
void graph_clear(struct graph *graph);

/* Adds a node, and returns `node.value` with that node as its origin. */
struct value graph_add(struct graph *graph, struct node node, const struct value *operands);

static inline struct node *graph_node(const struct graph *graph, struct value value)
{
    return value.origin ? &graph->nodes.items[value.origin - 1] : NULL;
}

/* The value as it is known now. An unknown value may have been learned since it was copied. */
static inline struct value graph_current(const struct graph *graph, struct value value)
{
    return value_is_known(value) || !value.origin ? value : graph_node(graph, value)->value;
}

static inline struct value_pair graph_current_pair(const struct graph *graph,
                                                   struct value_pair pair)
{
    return (struct value_pair){graph_current(graph, pair.low), graph_current(graph, pair.high)};
}

static inline struct value node_operand(const struct graph *graph, const struct node *node,
                                        size_t number)
{
    return graph_current(graph, graph->operands.items[node->operands + number]);
}

/* The address of a NODE_LOADED, or the index of a NODE_CONSTANT. */
struct value_pair node_address_operands(const struct graph *graph, const struct node *node);

/* Where a NODE_LOADED was read from, if that is known. */
bool node_address(const struct graph *graph, const struct node *node, uint64_t *address);
