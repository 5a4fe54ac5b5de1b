#include "analysis/hang/trap_gates.h"

#include "replay/vertices.h"

/* The most instructions between a gate and its stop. That leaves room for printing a message. */
#define LONGEST_WAY 256

/* The instructions from which every path leads to the stop. They have MARK_BEFORE. */
struct doomed {
    uint32_t items[LONGEST_WAY];
    size_t count;
};

static bool is_doomed(const struct vertices *vertices, uint32_t index)
{
    return index != NOWHERE && vertices->items[index].marks & MARK_BEFORE;
}

static bool leads_only_to_doomed(const struct vertices *vertices, const struct vertex *vertex)
{
    const enum sass_flow flow = vertex->instruction->flow;
    for (size_t side = 0; side < 2; side++)
        if (vertex->successors[side] != NOWHERE && !is_doomed(vertices, vertex->successors[side]))
            return false;
    return flow == SASS_NEXT || flow == SASS_BRANCH || flow == SASS_CALL;
}

static bool find_doomed(struct vertices *vertices, uint32_t stop, struct doomed *doomed)
{
    doomed->items[doomed->count++] = stop;
    vertices->items[stop].marks = MARK_BEFORE;
    for (size_t i = 0; i < doomed->count; i++) {
        EACH_EDGE_INTO (edge, vertices, doomed->items[i]) {
            struct vertex *before = &vertices->items[edge / 2];
            if (before->marks || !leads_only_to_doomed(vertices, before))
                continue;
            if (doomed->count == LONGEST_WAY)
                return false;
            before->marks = MARK_BEFORE;
            doomed->items[doomed->count++] = edge / 2;
        }
    }
    return true;
}

/*
 * The driver's functions, such as printf, are called through a register and obey the calling
 * convention. Any other call may overwrite every register.
 */
static void include_lost(struct effects *lost, const struct sass_instruction *instruction)
{
    effects_include(lost, instruction);
    lost->calls_outside |= instruction->flow == SASS_CALL;
    if (instruction->flow == SASS_CALL && instruction->target)
        effects_include_everything(lost);
}

/* Edge 2n + 1 is the jump of vertex n. False if there is no room, or the jump is no branch. */
static bool add_gate(struct trap_gates *gates, const struct sass_instruction *branch, uint32_t edge)
{
    const bool jumps = edge % 2;
    if (gates->count == COUNT_OF(gates->items) || (jumps && branch->flow != SASS_BRANCH))
        return false;
    const bool falls = jumps || branch->flow != SASS_BRANCH;
    gates->items[gates->count++] =
        (struct gate){branch, falls ? branch->address + SASS_SIZE : branch->target, jumps};
    return true;
}

static bool collect_gates(const struct vertices *vertices, const struct doomed *doomed,
                          struct trap_gates *gates)
{
    VECTOR_EACH (index, doomed) {
        include_lost(&gates->lost, vertices->items[*index].instruction);
        EACH_EDGE_INTO (edge, vertices, *index) {
            const struct sass_instruction *before = vertices->items[edge / 2].instruction;
            if (!is_doomed(vertices, edge / 2) && !add_gate(gates, before, edge))
                return false;
        }
    }
    /* Lanes that come from the start of the section pass no gate. */
    return !gates->count || !is_doomed(vertices, 0);
}

struct error *trap_gates_find(struct listing *listing, uint64_t stop, struct trap_gates *gates)
{
    struct vertices *vertices;
    struct doomed doomed = {0};
    *gates = (struct trap_gates){0};
    TRY(vertices_of(listing, &vertices));
    const uint32_t index = listing_index(listing, stop);
    const struct sass_instruction *instruction = vertices->items[index].instruction;
    if (!sass_always_holds(&instruction->guard))
        gates->items[gates->count++] = (struct gate){instruction, stop + SASS_SIZE, true};
    else if (!find_doomed(vertices, index, &doomed) || !collect_gates(vertices, &doomed, gates))
        gates->count = 0;
    else
        gates->is_ungated = !gates->count;
    /* After a call, the lane has the registers of the function or of the driver's handler. */
    if (instruction->operation != OP_BPT)
        effects_include_everything(&gates->lost);
    return NULL;
}
