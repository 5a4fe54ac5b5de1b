#include "analysis/cause/inputs.h"

#include "analysis/cause/changes.h"
#include "analysis/cause/index.h"

/* The loads that a value depends on, and then those that their addresses depend on. */
struct chain {
    struct read_value reads[MOST_SOURCES];
    size_t count;
};

static bool is_listed(const struct cause *cause, const struct cause_input *input)
{
    for (size_t i = 0; i < cause->input_count; i++)
        if (cause->inputs[i].address == input->address && cause->inputs[i].space == input->space)
            return true;
    return false;
}

static struct error *add_input(struct trail *trail, struct read_value read, struct cause *cause)
{
    struct cause_input input;
    bool placed;
    TRY(source_of_load(trail->replay, read, &input, &placed));
    if (!placed || cause->input_count == MOST_CAUSE_INPUTS || is_listed(cause, &input))
        return NULL;
    TRY(input_compare_with_memory(trail->replay, read, &input));
    trail->inputs[cause->input_count] = read;
    cause->inputs[cause->input_count++] = input;
    return NULL;
}

/* Finds the index, if any, that made `read` miss its buffer and fetch unrelated bytes. */
static struct error *find_misleading(struct replay *replay, struct read_value read,
                                     struct read_value *misleading)
{
    struct graph *graph = &replay->warp.graph;
    SCOPED(slice_release) struct slice slice = {0};
    struct cause_base base;
    struct cause_index index;
    struct read_value pointer;
    *misleading = (struct read_value){0};
    TRY(slice_of(graph, node_address_operands(graph, read.low), &slice));
    TRY(source_of_address(replay, &slice, &base, &pointer));
    if (!base.known || !pair_is_known(slice.root))
        return NULL;
    const struct read_value found = index_find_loaded(&slice, pointer, &index);
    const bool leads_before = index.value < 0 && pair_bits(slice.root) < base.value &&
                              pair_bits(slice.root) - index.distance >= base.value;
    if (index.scale > 0 &&
        (leads_before || index.likeness == LIKE_LIMIT || index.likeness == LIKE_FILL))
        *misleading = found;
    return NULL;
}

/*
 * Adds the value at fault. If a chain of bad indexes led to it, the first of those comes before it.
 */
static struct error *add_blamed(struct trail *trail, struct read_value at_fault,
                                struct cause *cause)
{
    struct read_value first = at_fault, earlier = at_fault;
    for (size_t links = 0; earlier.low && links < MOST_CAUSE_INPUTS; links++) {
        first = earlier;
        TRY(find_misleading(trail->replay, first, &earlier));
    }
    TRY(add_input(trail, first, cause) ?: add_input(trail, at_fault, cause));
    cause->blames_input = cause->input_count;
    cause->stray_input = cause->input_count == 2;
    for (struct cause_input *input = cause->inputs; input < cause->inputs + cause->input_count;
         input++)
        input->likeness = input->known ? likeness_of(input->value, input->size) : LIKE_NOTHING;
    return NULL;
}

static struct error *extend_chain(struct chain *chain, struct graph *graph, struct value_pair from)
{
    SCOPED(slice_release) struct slice slice = {0};
    struct read_value reads[MOST_SOURCES];
    TRY(slice_of(graph, from, &slice));
    const size_t count = slice_read_values(&slice, reads);
    for (size_t i = 0; i < count && chain->count < MOST_SOURCES; i++)
        if (reads[i].low->kind == NODE_LOADED)
            chain->reads[chain->count++] = reads[i];
    return NULL;
}

/* The value that the warp itself stored in shared memory, if `read` read that value back. */
static struct value_pair stored_before(const struct graph *graph, struct read_value read)
{
    if (read.low->kind != NODE_LOADED || !read_value_is_known(read))
        return pair_of(0);
    const struct value_pair stored = {node_operand(graph, read.low, 2),
                                      read.high ? node_operand(graph, read.high, 2) : value_of(0)};
    const bool same = pair_is_known(stored) && stored.low.bits == read.low->value.bits &&
                      (!read.high || stored.high.bits == read.high->value.bits);
    return same ? stored : pair_of(0);
}

struct error *inputs_list(struct trail *trail, const struct slice *slice,
                          struct read_value at_fault, struct cause *cause)
{
    struct chain chain;
    chain.count = slice_read_values(slice, chain.reads);
    if (at_fault.low)
        TRY(add_blamed(trail, at_fault, cause));
    for (size_t i = 0; i < chain.count && cause->input_count < MOST_CAUSE_INPUTS; i++) {
        const struct node *load = chain.reads[i].low;
        TRY(add_input(trail, chain.reads[i], cause));
        TRY(extend_chain(&chain, slice->graph, stored_before(slice->graph, chain.reads[i])));
        TRY(extend_chain(&chain, slice->graph, node_address_operands(slice->graph, load)));
    }
    return NULL;
}

struct read_value inputs_find_failing(const struct slice *condition)
{
    struct read_value reads[MOST_SOURCES], only = {0}, deciding = {0};
    size_t loads = 0, deciding_count = 0;
    for (size_t i = slice_read_values(condition, reads); i--;) {
        if (reads[i].low->kind != NODE_LOADED)
            continue;
        only = reads[i];
        loads++;
        if (read_value_try(condition, reads[i], 0) != slice_try(condition, (struct trial){0})) {
            deciding = reads[i];
            deciding_count++;
        }
    }
    return loads == 1                                         ? only
           : deciding_count == 1 && slice_is_known(condition) ? deciding
                                                              : (struct read_value){0};
}
