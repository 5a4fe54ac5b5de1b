#include "analysis/cause/inputs.h"

/* Tried for an unknown index. A small one would pass through a mask or a remainder unchanged. */
#define SAMPLE_INDEX 0x10003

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
    if (placed && cause->input_count < MOST_CAUSE_INPUTS && !is_listed(cause, &input)) {
        trail->inputs[cause->input_count] = read;
        cause->inputs[cause->input_count++] = input;
    }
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

/* What the warp itself put into shared memory, if that is what it read back. */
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
        TRY(add_input(trail, at_fault, cause));
    cause->blames_input = cause->input_count;
    for (size_t i = 0; i < chain.count && cause->input_count < MOST_CAUSE_INPUTS; i++) {
        const struct node *load = chain.reads[i].low;
        TRY(add_input(trail, chain.reads[i], cause));
        TRY(extend_chain(&chain, slice->graph, stored_before(slice->graph, chain.reads[i])));
        TRY(extend_chain(&chain, slice->graph, node_address_operands(slice->graph, load)));
    }
    return NULL;
}

static struct index measure_index(const struct slice *slice, struct read_value read)
{
    const uint64_t value =
        read_value_is_known(read) ? (uint64_t)read_value_number(read) : SAMPLE_INDEX;
    const uint64_t at_zero = read_value_try(slice, read, 0);
    const uint64_t distance = read_value_try(slice, read, value) - at_zero;
    const uint64_t scale = read_value_try(slice, read, 1) - at_zero;
    return (struct index){read, distance, scale * value == distance ? (int64_t)scale : 0};
}

struct index inputs_find_index(const struct slice *slice, struct read_value pointer)
{
    struct read_value reads[MOST_SOURCES];
    struct index known = {0}, unknown = {0};
    size_t unknowns = 0;
    for (size_t i = slice_read_values(slice, reads); i--;) {
        if (reads[i].low->kind != NODE_LOADED || reads[i].low == pointer.low)
            continue;
        const struct index index = measure_index(slice, reads[i]);
        if (!read_value_is_known(reads[i]) && !unknowns++)
            unknown = (struct index){reads[i], 0, index.scale};
        else if (read_value_is_known(reads[i]) &&
                 magnitude(index.distance) > magnitude(known.distance))
            known = index;
    }
    /* An opaque value, such as an atomic's result, may have moved the address instead. */
    return unknowns == 1 && !slice_has(slice, NODE_OPAQUE) ? unknown
           : unknowns                                      ? (struct index){0}
                                                           : known;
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
