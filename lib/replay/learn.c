/*
 * Learns unknown values from the dump: a register that still holds such a value shows what it was.
 */
#include "replay/check.h"

/* Each round goes forwards and then backwards through the graph. */
#define ROUNDS 3

static void teach(struct node *node, struct value value)
{
    if (!node || value_is_known(node->value) || !value_is_known(value))
        return;
    node->value.bits = value.bits;
    node->value.flags = value.flags;
}

void graph_teach(struct graph *graph, struct value value, uint32_t bits)
{
    teach(graph_node(graph, value), value_of(bits));
}

static void read_operands(const struct graph *graph, const struct node *node,
                          struct value *operands)
{
    for (size_t i = 0; i < node->operand_count; i++)
        operands[i] = node_operand(graph, node, i);
}

static struct error *read_late(const struct check *check, struct warp *warp, struct node *load)
{
    struct value value;
    TRY(memory_read_late(&warp->memory, &warp->graph, load, check->shared_since, &value));
    teach(load, value);
    return NULL;
}

static struct error *work_forwards(const struct check *check, struct warp *warp)
{
    VECTOR_EACH (node, &warp->graph.nodes) {
        struct value operands[MOST_INPUT_WORDS];
        if (value_is_known(node->value))
            continue;
        if (node->kind == NODE_LOADED)
            TRY(read_late(check, warp, node));
        if (node->kind != NODE_COMPUTED)
            continue;
        read_operands(&warp->graph, node, operands);
        teach(node, node_evaluate(node, operands));
    }
    return NULL;
}

/* Whether the node equals this operand plus a term that does not depend on the operand. */
static bool adds_operand(const struct node *node, size_t operand)
{
    const struct sass_instruction *in = node->instruction;
    if (node->output)
        return false;
    switch (in->operation) {
    case OP_IADD:
    case OP_IADD3:
        return operand_words(&in->outputs[0]) == 1 ? operand < 2U + (in->operation == OP_IADD3)
                                                   : operand % 2 == node->word && operand < 4;
    case OP_IMAD:
    case OP_IMAD_WIDE:
        return operand == 2U + node->word;
    case OP_LEA:
        return operand == 1;
    default:
        return in->operation == OP_SEL && operand_words(&in->outputs[0]) == 1 && operand < 2;
    }
}

static void solve_for(struct graph *graph, const struct node *node, struct value *operands,
                      size_t operand)
{
    const struct value wanted = operands[operand];
    operands[operand] = value_of(0);
    const struct value at_zero = node_evaluate(node, operands);
    operands[operand] = value_of(1);
    const struct value at_one = node_evaluate(node, operands);
    operands[operand] = wanted;
    if (value_is_known(at_zero) && value_is_known(at_one) && at_one.bits - at_zero.bits == 1)
        teach(graph_node(graph, wanted), value_with(value_of(node->value.bits - at_zero.bits),
                                                    node->value.flags | at_zero.flags));
}

static void work_backwards(struct graph *graph)
{
    for (size_t i = graph->nodes.count; i--;) {
        const struct node *node = &graph->nodes.items[i];
        struct value operands[MOST_INPUT_WORDS];
        if (node->kind != NODE_COMPUTED || !value_is_known(node->value))
            continue;
        read_operands(graph, node, operands);
        for (size_t operand = 0; operand < node->operand_count; operand++)
            if (!value_is_known(operands[operand]) && adds_operand(node, operand))
                solve_for(graph, node, operands, operand);
    }
}

static bool is_carry(const struct node *node)
{
    return node->kind == NODE_COMPUTED && node->instruction->operation == OP_IADD3 && node->output;
}

struct error *check_learn(const struct check *check, struct warp *warp)
{
    for (unsigned lane = 0; lane <= WHOLE_WARP; lane++) {
        const struct lane_check *record = &check->lanes[lane];
        for (size_t slot = 0; record->matches && slot < REGISTER_SLOTS; slot++) {
            struct node *node = graph_node(
                &warp->graph, (struct value){.origin = record->origins[slot] & 0xfffffff});
            if (node && !is_carry(node))
                teach(node, value_of(record->recorded[slot]));
        }
    }
    for (unsigned round = 0; round < ROUNDS; round++) {
        work_backwards(&warp->graph);
        TRY(work_forwards(check, warp));
    }
    return NULL;
}
