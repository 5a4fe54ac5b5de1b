#include "replay/vertices.h"

void vertices_free(struct vertices *vertices)
{
    if (!vertices)
        return;
    free(vertices->items);
    free(vertices->pending);
    free(vertices);
}
DEFINE_OWNED(vertices_free, struct vertices)

void vertices_clear(struct vertices *vertices)
{
    VECTOR_EACH (vertex, vertices) {
        vertex->marks = 0;
        vertex->rank = 0;
    }
}

void flood_offer(struct flood *flood, uint32_t index)
{
    if (index == NOWHERE || flood->vertices->items[index].marks & flood->mark)
        return;
    struct vertex *vertex = &flood->vertices->items[index];
    vertex->marks |= (uint8_t)flood->mark;
    flood->highest_rank = (uint32_t)max_u64(flood->highest_rank, vertex->rank);
    if (!(vertex->marks & MARK_BLOCKED) || flood->mark == MARK_CALLED)
        flood->vertices->pending[flood->pending++] = index;
}

static void offer_neighbours(struct flood *flood, uint32_t index)
{
    struct vertex *items = flood->vertices->items;
    if (flood->mark == MARK_BEFORE) {
        EACH_EDGE_INTO (edge, flood->vertices, index) {
            if (!(items[edge / 2].marks & MARK_BEFORE))
                items[edge / 2].onward = index;
            flood_offer(flood, edge / 2);
        }
        return;
    }
    flood_offer(flood, items[index].successors[0]);
    flood_offer(flood, items[index].successors[1]);
    if (flood->mark == MARK_CALLED)
        flood_offer(flood, items[index].callee);
}

void flood_spread(struct flood *flood)
{
    while (flood->pending)
        offer_neighbours(flood, flood->vertices->pending[--flood->pending]);
}

void flood_from(struct flood *flood, uint32_t index)
{
    offer_neighbours(flood, index);
    flood_spread(flood);
}

static void add_edge(struct vertices *vertices, uint32_t from, unsigned side, uint32_t to)
{
    vertices->items[from].successors[side] = to;
    if (to == NOWHERE)
        return;
    vertices->items[from].next_edge[side] = vertices->items[to].first_edge;
    vertices->items[to].first_edge = 2 * from + side;
}

static bool may_go_on(const struct sass_instruction *instruction)
{
    if (instruction->operation == OP_BPT)
        return !sass_has(instruction, MOD_TRAP) || !sass_always_holds(&instruction->guard);
    return instruction->flow == SASS_NEXT || instruction->flow == SASS_CALL ||
           instruction->conditional;
}

/*
 * The compiler also leaves loops by CALL. Such a call never reaches a return, and is treated as a
 * jump.
 */
static void find_calls_that_jump(struct vertices *vertices)
{
    struct flood returning = {vertices, MARK_BEFORE};
    for (uint32_t index = 0; index < vertices->count; index++)
        if (vertices->items[index].instruction->flow == SASS_RETURN)
            flood_offer(&returning, index);
    flood_spread(&returning);
    for (uint32_t index = 0; index < vertices->count; index++) {
        struct vertex *vertex = &vertices->items[index];
        if (vertex->callee != NOWHERE && !vertices->items[vertex->callee].marks) {
            add_edge(vertices, index, 1, vertex->callee);
            vertex->callee = NOWHERE;
        }
    }
}

static struct error *build(struct listing *listing)
{
    OWNED(vertices_free) struct vertices *vertices = NULL;
    TRY(ALLOC(&vertices, 1));
    TRY(ALLOC(&vertices->items, listing->count) ?: ALLOC(&vertices->pending, listing->count));
    vertices->count = listing->count;
    VECTOR_EACH (vertex, vertices)
        vertex->first_edge = NOWHERE;
    for (uint32_t index = 0; index < vertices->count; index++) {
        const uint64_t address = listing->address + (uint64_t)index * SASS_SIZE;
        const struct sass_instruction *in;
        TRY(listing_instruction(listing, address, &in));
        const uint32_t next = listing_index(listing, address + SASS_SIZE);
        const uint32_t target = listing_index(listing, in->target);
        vertices->items[index].instruction = in;
        vertices->items[index].callee = in->flow == SASS_CALL ? target : NOWHERE;
        add_edge(vertices, index, 0, may_go_on(in) ? next : NOWHERE);
        add_edge(vertices, index, 1, in->flow == SASS_BRANCH ? target : NOWHERE);
    }
    find_calls_that_jump(vertices);
    listing->vertices = TAKE(vertices);
    return NULL;
}

struct error *vertices_of(struct listing *listing, struct vertices **vertices)
{
    if (!listing->vertices)
        TRY(build(listing));
    vertices_clear(listing->vertices);
    *vertices = listing->vertices;
    return NULL;
}
