#include "analysis/locals/writes.h"

#include "replay/vertices.h"

struct error *write_graph_build(const struct location *location, unsigned architecture,
                                struct write_graph *graph)
{
    struct listing *listing;
    struct vertices *vertices;
    if (!architecture || !location->function)
        return NULL;
    *graph = (struct write_graph){{location->module, architecture},
                                  .start = location->function->address};
    TRY(disassembly_listing(&graph->code, graph->start, &listing));
    if (!listing)
        return NULL;
    TRY(vertices_of(listing, &vertices));
    VECTOR_EACH (vertex, vertices)
        if (vertex->instruction->flow == SASS_INDIRECT)
            return NULL;
    graph->listing = listing;
    return NULL;
}

void write_graph_release(struct write_graph *graph)
{
    disassembly_release(&graph->code);
}

static struct vertex *vertex_at(const struct write_graph *graph, uint64_t offset)
{
    const uint64_t address = graph->start + offset - offset % SASS_SIZE;
    const uint32_t index = graph->listing ? listing_index(graph->listing, address) : NOWHERE;
    return index == NOWHERE ? NULL : &graph->listing->vertices->items[index];
}

/*
 * Each search marks vertices with a new number, because clearing the marks for every variable would
 * be slow.
 */
static void start_search(struct write_graph *graph)
{
    graph->search++;
    graph->waiting = 0;
}

static void queue_once(struct write_graph *graph, struct vertex *vertex)
{
    struct vertices *vertices = graph->listing->vertices;
    if (vertex->rank != graph->search)
        vertices->pending[graph->waiting++] = (uint32_t)(vertex - vertices->items);
    vertex->rank = graph->search;
}

static void queue_predecessors(struct write_graph *graph, const struct vertex *vertex)
{
    struct vertices *vertices = graph->listing->vertices;
    EACH_EDGE_INTO (edge, vertices, vertex - vertices->items)
        queue_once(graph, &vertices->items[edge / 2]);
}

static const struct vertex *take_pending(struct write_graph *graph)
{
    const struct vertices *vertices = graph->listing->vertices;
    return &vertices->items[vertices->pending[--graph->waiting]];
}

/* The compiler's own subroutines, which are called by offset, follow no calling convention. */
static bool may_write_anything(const struct sass_instruction *in)
{
    return in->known == SASS_UNKNOWN || (in->flow == SASS_CALL && !sass_has(in, MOD_ABS));
}

static bool may_lose(const struct sass_instruction *in, unsigned number)
{
    return may_write_anything(in) || (in->flow == SASS_CALL && !register_survives_calls(number));
}

static bool writes(const struct sass_instruction *in, unsigned number)
{
    for (size_t i = 0; i < in->output_count; i++) {
        const struct sass_operand *output = &in->outputs[i];
        if (output->kind == SASS_REGISTER && number - output->number < output->words)
            return true;
    }
    return false;
}

bool write_graph_all_writers(struct write_graph *graph, uint8_t number, uint64_t offset,
                             writer_test *test, const void *context, uint64_t *steps)
{
    const struct vertex *last = vertex_at(graph, offset);
    if (!last || (offset < SASS_SIZE && !test(context, 0)))
        return false;
    start_search(graph);
    for (queue_predecessors(graph, last); graph->waiting && *steps; --*steps) {
        const struct vertex *vertex = take_pending(graph);
        const struct sass_instruction *in = vertex->instruction;
        const uint32_t at = (uint32_t)(in->address - graph->start);
        const bool written = writes(in, number);
        if (may_lose(in, number) || ((written || !at) && !test(context, at)))
            return false;
        if (!written || !sass_always_holds(&in->guard))
            queue_predecessors(graph, vertex);
    }
    return !graph->waiting;
}

bool write_graph_enters_only_at(struct write_graph *graph, uint64_t start, uint64_t end,
                                uint64_t offset, uint64_t *steps)
{
    struct vertex *last = vertex_at(graph, offset);
    if (!last)
        return false;
    start_search(graph);
    for (queue_once(graph, last); graph->waiting && *steps; --*steps) {
        const struct vertex *vertex = take_pending(graph);
        const uint64_t at = vertex->instruction->address - graph->start;
        if (at < start || at >= end)
            return false;
        if (at != start)
            queue_predecessors(graph, vertex);
    }
    return !graph->waiting;
}

struct error *write_graph_effects(struct write_graph *graph, uint64_t from, uint64_t to,
                                  struct effects *effects)
{
    const struct vertex *first = vertex_at(graph, from), *last = vertex_at(graph, to);
    *effects = (struct effects){0};
    effects_include_everything(effects);
    if (!first || !last || may_write_anything(first->instruction))
        return NULL;
    const struct sass_instruction *in = first->instruction;
    const bool once = write_graph_waits_at(graph, from);
    struct paths paths;
    TRY(flow_paths(graph->listing, in->address, last->instruction->address, once ? in->address : 0,
                   &paths));
    if (first != last && !paths.possible)
        return NULL;
    *effects = once && first == last ? (struct effects){0} : paths.effects;
    const bool stores = effects->stores;
    effects_include(effects, in);
    effects->stores = stores;
    if (in->flow == SASS_CALL)
        effects->calls = effects->calls_outside = true;
    return NULL;
}

bool write_graph_waits_at(const struct write_graph *graph, uint64_t offset)
{
    const struct vertex *vertex = vertex_at(graph, offset);
    return vertex && vertex->instruction->outputs[0].kind == SASS_REGISTER &&
           instruction_gives_value(vertex->instruction);
}
