/*
 * The control-flow graph of a listing, with one vertex for each instruction, and flood fills over
 * it.
 */
#pragma once

#include "replay/disassembly.h"

#define NOWHERE UINT32_MAX

/* Marks are cleared before each query. */
enum mark {
    MARK_AFTER = 1,   /* it can follow the start */
    MARK_BEFORE = 2,  /* it can precede the end */
    MARK_CALLED = 4,  /* it is in a function that is called between them */
    MARK_BLOCKED = 8, /* a flood marks it, and goes no further */
};

/*
 * Edge 2n leads from vertex n to the next instruction, also if n is a call. Edge 2n + 1 is the jump
 * from vertex n.
 */
struct vertex {
    const struct sass_instruction *instruction;
    uint32_t successors[2];
    uint32_t callee;                   /* the called vertex, if it is in this listing */
    uint32_t first_edge, next_edge[2]; /* a linked list of the edges into a vertex */

    uint8_t marks;
    uint32_t onward; /* with MARK_BEFORE: a successor that is nearer to the end */
    uint32_t rank;   /* scratch space for a query */
};

struct vertices {
    struct vertex *items;
    size_t count;
    uint32_t *pending;
};

/* Builds the listing's graph on first use, and clears its marks and ranks. */
struct error *vertices_of(struct listing *listing, struct vertices **vertices);
void vertices_clear(struct vertices *vertices);
void vertices_free(struct vertices *vertices);

static inline uint32_t listing_index(const struct listing *listing, uint64_t address)
{
    return listing_holds(listing, address) ? (uint32_t)((address - listing->address) / SASS_SIZE)
                                           : NOWHERE;
}

#define EACH_EDGE_INTO(edge, vertices, index)                                    \
    for (uint32_t edge = (vertices)->items[index].first_edge; (edge) != NOWHERE; \
         (edge) = (vertices)->items[(edge) / 2].next_edge[(edge) % 2])

/* A flood fill, which spreads one mark from the vertices given to flood_offer. */
struct flood {
    struct vertices *vertices;
    enum mark mark;
    uint32_t pending;
    uint32_t highest_rank; /* among the vertices that it has marked */
};

void flood_offer(struct flood *flood, uint32_t index);
void flood_spread(struct flood *flood);

/*
 * Offers the successors of a vertex, or its predecessors for MARK_BEFORE, and then spreads the
 * mark.
 */
void flood_from(struct flood *flood, uint32_t index);
