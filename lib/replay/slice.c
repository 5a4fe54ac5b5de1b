#include "replay/slice.h"

void slice_release(struct slice *slice)
{
    free(slice->nodes.items);
}

static struct error *include(struct slice *slice, struct value value)
{
    struct node *node = graph_node(slice->graph, value);
    if (!node || node->visit == slice->graph->visits)
        return NULL;
    node->visit = slice->graph->visits;
    return VECTOR_PUSH(&slice->nodes, node);
}

static int compare_nodes(const void *left, const void *right)
{
    const struct node *const *a = left, *const *b = right;
    return compare_u64((*a)->value.origin, (*b)->value.origin);
}

struct error *slice_of(struct graph *graph, struct value_pair root, struct slice *slice)
{
    *slice = (struct slice){graph, graph_current_pair(graph, root)};
    graph->visits++;
    slice->partial = graph->nodes_tried > LIMIT_REPLAY_TRIALS;
    TRY(include(slice, root.low) ?: include(slice, root.high));
    for (size_t done = 0; done < slice->nodes.count && !slice->partial; done++) {
        const struct node *node = slice->nodes.items[done];
        for (size_t i = 0; node->kind == NODE_COMPUTED && i < node->operand_count; i++)
            TRY(include(slice, node_operand(graph, node, i)));
        slice->partial = slice->nodes.count > LIMIT_REPLAY_SLICE;
    }
    graph->nodes_tried += slice->nodes.count;
    VECTOR_SORT(&slice->nodes, compare_nodes);
    return NULL;
}

bool slice_has(const struct slice *slice, enum node_kind kind)
{
    VECTOR_EACH (node, &slice->nodes)
        if ((*node)->kind == kind)
            return true;
    return slice->partial;
}

bool slice_is_known(const struct slice *slice)
{
    VECTOR_EACH (node, &slice->nodes)
        if (!value_is_known((*node)->value))
            return false;
    return !slice->partial;
}

bool nodes_read_alike(const struct graph *graph, const struct node *a, const struct node *b,
                      uint64_t distance)
{
    uint64_t from_a, from_b;
    if (a->kind != b->kind || (a->kind != NODE_CONSTANT && a->kind != NODE_LOADED))
        return a == b && !distance;
    if (a->kind == NODE_CONSTANT)
        return a->bank == b->bank && a->offset + distance == b->offset;
    if (a->space != b->space || a->size != b->size)
        return false;
    if (node_address(graph, a, &from_a) && node_address(graph, b, &from_b))
        return from_a + distance == from_b;
    return node_operand(graph, a, 0).origin == node_operand(graph, b, 0).origin &&
           a->instruction == b->instruction && a->skipped + distance == b->skipped;
}

static struct value tried(const struct graph *graph, struct value value)
{
    return value_of(value.origin ? graph_node(graph, value)->trial : value.bits);
}

static uint32_t try_node(const struct graph *graph, const struct node *node, struct trial trial)
{
    if (trial.low && nodes_read_alike(graph, trial.low, node, 0))
        return (uint32_t)trial.bits;
    if (trial.high && nodes_read_alike(graph, trial.high, node, 0))
        return (uint32_t)(trial.bits >> 32);
    if (node->kind != NODE_COMPUTED)
        return node->value.bits;
    struct value operands[MOST_INPUT_WORDS];
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct value operand = node_operand(graph, node, i);
        const bool is_literal = trial.literal && !operand.origin && operand.bits == trial.literal;
        operands[i] = is_literal ? value_of(trial.bits) : tried(graph, operand);
    }
    const size_t last = node->operand_count - 1U;
    if (node->instruction->operation == OP_SEL && !value_is_known(node_operand(graph, node, last)))
        operands[last] = value_of(trial.unknown_conditions);
    return node_evaluate(node, operands).bits;
}

uint64_t slice_try(const struct slice *slice, struct trial trial)
{
    slice->graph->nodes_tried += slice->nodes.count;
    VECTOR_EACH (node, &slice->nodes)
        (*node)->trial = try_node(slice->graph, *node, trial);
    return pair_bits((struct value_pair){tried(slice->graph, slice->root.low),
                                         tried(slice->graph, slice->root.high)});
}
