#include "replay/flow.h"

#include "replay/vertices.h"

static bool is_passed(const struct vertex *vertex)
{
    return (vertex->marks & (MARK_AFTER | MARK_BLOCKED)) == MARK_AFTER;
}

static bool lies_between(const struct vertex *vertex)
{
    return is_passed(vertex) && vertex->marks & MARK_BEFORE;
}

static void mark_between(struct vertices *vertices, uint32_t from, uint32_t to)
{
    flood_from(&(struct flood){vertices, MARK_AFTER}, from);
    flood_from(&(struct flood){vertices, MARK_BEFORE}, to);
}

static void include_vertex(struct effects *effects, const struct vertex *vertex)
{
    const struct sass_instruction *in = vertex->instruction;
    effects_include(effects, in);
    if (in->flow != SASS_CALL || vertex->successors[1] != NOWHERE)
        return;
    effects->calls = true;
    effects->calls_outside |= vertex->callee == NOWHERE;
    /*
     * The driver's functions, which are called through a register, do not write the kernel's local
     * or shared memory.
     */
    if (vertex->callee == NOWHERE && in->target)
        effects->local = effects->shared = true;
}

/* Adds the effects of the instructions between the start and the end, and of all that they call. */
static void gather_effects(struct vertices *vertices, struct effects *effects)
{
    struct flood called = {vertices, MARK_CALLED};
    VECTOR_EACH (vertex, vertices)
        if (lies_between(vertex))
            flood_offer(&called, vertex->callee);
    flood_spread(&called);
    VECTOR_EACH (vertex, vertices)
        if (lies_between(vertex) || vertex->marks & MARK_CALLED)
            include_vertex(effects, vertex);
}

static bool passes_flow(const struct vertices *vertices, enum sass_flow flow)
{
    VECTOR_EACH (vertex, vertices)
        if (is_passed(vertex) && vertex->instruction->flow == flow)
            return true;
    return false;
}

static bool is_entered_from_the_side(const struct vertices *vertices, uint32_t index, uint32_t from)
{
    EACH_EDGE_INTO (edge, vertices, index)
        if (edge / 2 != from && !is_passed(&vertices->items[edge / 2]))
            return true;
    return false;
}

struct error *flow_paths(struct listing *listing, uint64_t from_address, uint64_t to_address,
                         uint64_t avoided, struct paths *paths)
{
    const uint32_t from = listing_index(listing, from_address);
    const uint32_t to = listing_index(listing, to_address);
    struct vertices *vertices;
    *paths = (struct paths){0};
    if (from == NOWHERE || to == NOWHERE)
        return NULL;
    TRY(vertices_of(listing, &vertices));
    if (listing_holds(listing, avoided))
        vertices->items[listing_index(listing, avoided)].marks = MARK_BLOCKED;
    mark_between(vertices, from, to);
    paths->possible = vertices->items[to].marks & MARK_AFTER;
    for (uint32_t index = 0; index < vertices->count; index++) {
        const struct vertex *vertex = &vertices->items[index];
        if (index != from && (lies_between(vertex) || index == to))
            paths->joined |= is_entered_from_the_side(vertices, index, from);
        paths->turns_off |= lies_between(vertex) && vertex->instruction->flow != SASS_NEXT;
    }
    paths->may_leave = passes_flow(vertices, SASS_CALL) || passes_flow(vertices, SASS_RETURN);
    gather_effects(vertices, &paths->effects);
    if (passes_flow(vertices, SASS_INDIRECT)) {
        paths->possible = paths->joined = paths->turns_off = true;
        effects_include_everything(&paths->effects);
    }
    return NULL;
}

struct error *flow_straight_run(struct listing *listing, uint64_t address, uint64_t *start)
{
    struct vertices *vertices;
    TRY(vertices_of(listing, &vertices));
    uint32_t index = listing_index(listing, address);
    while (index && vertices->items[index - 1].instruction->flow == SASS_NEXT &&
           !is_entered_from_the_side(vertices, index, index - 1))
        index--;
    *start = listing->address + (uint64_t)index * SASS_SIZE;
    return NULL;
}

static bool is_goal(const struct goals *goals, const struct sass_instruction *in)
{
    for (size_t i = 0; i < goals->count; i++)
        if (goals->addresses[i] == in->address)
            return true;
    return in->flow == SASS_INDIRECT || (in->flow == SASS_RETURN && goals->returns) ||
           (in->flow == SASS_CALL && goals->function && in->target == goals->function);
}

/* Marks what leads to a goal, and blocks the goals, each with the highest rank. */
static void mark_goals(struct vertices *vertices, uint32_t branch, const struct goals *goals)
{
    struct flood before = {vertices, MARK_BEFORE};
    for (uint32_t index = 0; index < vertices->count; index++) {
        struct vertex *vertex = &vertices->items[index];
        if (index != branch && is_goal(goals, vertex->instruction)) {
            flood_offer(&before, index);
            vertex->marks |= MARK_BLOCKED;
            vertex->rank = NOWHERE;
            vertex->onward = NOWHERE;
        }
    }
    flood_spread(&before);
}

/*
 * Finds the first vertex that every path from the branch to the goals passes. It must lie on any
 * one such path. So this numbers the vertices of one path, and follows it to the first vertex that
 * no side path bypasses.
 */
static uint32_t find_meeting(struct vertices *vertices, uint32_t branch)
{
    struct vertex *items = vertices->items;
    uint32_t rank = 0;
    for (uint32_t at = items[branch].onward; at != NOWHERE; at = items[at].onward) {
        items[at].rank = ++rank;
        items[at].marks |= MARK_BLOCKED;
    }
    struct flood after = {vertices, MARK_AFTER};
    for (uint32_t at = branch; at != NOWHERE; at = items[at].onward) {
        if (at != branch && items[at].rank == after.highest_rank)
            return at;
        if (items[at].onward != NOWHERE)
            flood_from(&after, at);
    }
    return NOWHERE;
}

struct error *flow_detour(struct listing *listing, uint64_t address, const struct goals *goals,
                          struct detour *detour)
{
    const uint32_t branch = listing_index(listing, address);
    struct vertices *vertices;
    TRY(vertices_of(listing, &vertices));
    struct vertex *start = &vertices->items[branch];
    mark_goals(vertices, branch, goals);
    *detour = (struct detour){.possible = start->marks & MARK_BEFORE};
    const uint32_t end = detour->possible ? find_meeting(vertices, branch) : NOWHERE;
    if (end == NOWHERE)
        return NULL;
    vertices_clear(vertices);
    vertices->items[end].marks = MARK_BLOCKED;
    mark_between(vertices, branch, end);
    start->marks |= MARK_AFTER;
    detour->end = vertices->items[end].instruction->address;
    detour->may_return = passes_flow(vertices, SASS_RETURN);
    detour->may_exit = passes_flow(vertices, SASS_EXIT);
    gather_effects(vertices, &detour->effects);
    return NULL;
}
