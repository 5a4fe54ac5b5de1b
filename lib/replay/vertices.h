/* A listing as a graph of its branches, and searches of that graph. */
#pragma once

#include "replay/disassembly.h"

#define NOWHERE UINT32_MAX

/* Marks last for one question. */
enum mark {
    MARK_AFTER = 1,   /* it can follow the start */
    MARK_BEFORE = 2,  /* it can precede the end */
    MARK_CALLED = 4,  /* it is in a function that is called between them */
    MARK_BLOCKED = 8, /* a flood marks it, and goes no further */
};

/* Edge 2n leaves vertex n for the next one, as a call does too. Edge 2n + 1 jumps. */
struct vertex {
    const struct sass_instruction *instruction;
    uint32_t successors[2];
    uint32_t callee;                   /* in this listing */
    uint32_t first_edge, next_edge[2]; /* the edges into a vertex, as a list through them */

    uint8_t marks;
    uint32_t onward; /* with MARK_BEFORE: a successor that is nearer to the end */
    uint32_t rank;   /* whatever the question needs */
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

/* Spreads one mark from the vertices that it is offered. */
struct flood {
    struct vertices *vertices;
    enum mark mark;
    uint32_t pending;
    uint32_t highest_rank; /* of those that it has marked */
};

void flood_offer(struct flood *flood, uint32_t index);
void flood_spread(struct flood *flood);

/* Offers the successors of a vertex or, for MARK_BEFORE, its predecessors. Then spreads. */
void flood_from(struct flood *flood, uint32_t index);
