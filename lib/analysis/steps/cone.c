#include "analysis/steps/cone.h"

#include "base/limits.h"
#include "replay/slice.h"

/*
 * How many nodes may separate a low word from its high word. Each instruction between them adds a
 * few nodes for each lane.
 */
#define FURTHEST_HIGH_WORD 256

struct value node_input(const struct graph *graph, const struct node *node, size_t input,
                        unsigned word)
{
    const struct sass_operand *inputs = node->instruction->inputs;
    size_t at = word;
    for (size_t i = 0; i < input; i++)
        at += operand_words(&inputs[i]);
    return word < operand_words(&inputs[input]) && at < node->operand_count
               ? node_operand(graph, node, at)
               : value_of(0);
}

bool node_is_high_product(const struct node *node)
{
    if (node->kind != NODE_COMPUTED || node->output)
        return false;
    const enum sass_operation operation = node->instruction->operation;
    return operation == OP_IMAD_HI || (operation == OP_IMAD_WIDE && node->word);
}

bool node_reads_table(const struct graph *graph, const struct node *node)
{
    return node->kind == NODE_CONSTANT && node->bank && node_operand(graph, node, 0).origin;
}

/* Given the high word of a load or a sum, returns its low word. Returns NULL for any other node. */
static const struct node *low_word_of(const struct graph *graph, const struct node *high)
{
    if (high && high->kind == NODE_LOADED && high->instruction->access.size == sizeof(uint64_t))
        return high > graph->nodes.items && nodes_read_alike(graph, high - 1, high, 4) &&
                       high->skipped
                   ? high - 1
                   : NULL;
    if (!high || high->kind != NODE_COMPUTED || !sass_has(high->instruction, MOD_X))
        return NULL;
    /* The node of a carry directly follows the node of its sum. */
    for (size_t i = 0; i < high->operand_count; i++) {
        const struct node *carry = graph_node(graph, node_operand(graph, high, i));
        if (carry && carry->kind == NODE_COMPUTED && carry->output == 1 &&
            carry > graph->nodes.items && carry[-1].instruction == carry->instruction &&
            !carry[-1].output)
            return carry - 1;
    }
    return NULL;
}

bool node_tests_wide_sign(const struct graph *graph, const struct node *node,
                          struct value_pair *number)
{
    const struct sass_instruction *in = node->instruction;
    if (node->kind != NODE_COMPUTED || node_input(graph, node, 1, 0).origin)
        return false;
    const uint32_t second = node_input(graph, node, 1, 0).bits;
    const bool compares = in->operation == OP_ISETP && in->type == MOD_S32 && !second &&
                          !sass_has(in, MOD_EX) &&
                          (in->comparison == MOD_LT || in->comparison == MOD_GE);
    const bool shifts = in->operation == OP_SHF && (in->type == MOD_U32 || in->type == MOD_S32) &&
                        second == 31 && sass_has(in, MOD_R) && sass_has(in, MOD_HI);
    const struct value high = node_input(graph, node, shifts ? 2 : 0, 0);
    const struct node *low =
        compares || shifts ? low_word_of(graph, graph_node(graph, high)) : NULL;
    if (low)
        *number = (struct value_pair){low->value, high};
    return low;
}

static struct hash128 key_of_constant(uint64_t offset)
{
    return map_key(NODE_CONSTANT, offset);
}

static struct hash128 key_of(const struct node *node)
{
    if (node->kind == NODE_CONSTANT && !node->bank)
        return key_of_constant(node->offset);
    if (node->kind == NODE_SPECIAL)
        return map_key(NODE_SPECIAL, (uint64_t)node->special << 32 | node->value.bits);
    return map_key(NODE_COMPUTED, node->value.origin);
}

static struct cone_node *find_key(const struct cone *cone, struct hash128 key)
{
    size_t index;
    return map_get(&cone->index, key, &index) ? &cone->nodes.items[index] : NULL;
}

struct cone_node *cone_find(const struct cone *cone, struct value value)
{
    return value.origin ? find_key(cone, key_of(graph_node(cone->graph, value))) : NULL;
}

static struct error *include(struct cone *cone, struct value value, bool followed)
{
    if (!value.origin || cone_find(cone, value) ||
        cone->nodes.count >= (followed ? 1U : 2U) * LIMIT_REPLAY_SLICE)
        return NULL;
    const struct node *node = graph_node(cone->graph, value);
    TRY(VECTOR_PUSH(&cone->nodes, (struct cone_node){node, followed}));
    return map_put(&cone->index, key_of(node), cone->nodes.count - 1);
}

/* A selection's condition matters only if it is unknown, or if both choices are constants. */
static bool condition_matters(const struct graph *graph, const struct node *node)
{
    return !value_is_known(node_input(graph, node, 2, 0)) ||
           (!node_input(graph, node, 0, 0).origin && !node_input(graph, node, 1, 0).origin);
}

/* Whether this input's first word belongs in the node's formula, rather than being a high word. */
static bool input_is_followed(const struct graph *graph, const struct node *node, size_t input)
{
    const struct sass_instruction *in = node->instruction;
    if (in->operation == OP_SEL && input == 2)
        return condition_matters(graph, node);
    if (in->operation == OP_ISETP && sass_has(in, MOD_EX))
        return input >= 2;
    if (in->operation == OP_SHF && !sass_has(in, MOD_HI))
        return input != 2;
    return true;
}

static struct error *include_operands(struct cone *cone, const struct node *node, bool followed)
{
    const struct graph *graph = cone->graph;
    if (followed && node_reads_table(graph, node))
        return include(cone, node_operand(graph, node, 0), true);
    struct value_pair number;
    if (followed && node_tests_wide_sign(graph, node, &number))
        return include(cone, number.low, true)
                   ?: node->instruction->operation == OP_ISETP
                      ? include(cone, node_input(graph, node, 2, 0), true)
                      : NULL;
    if (node->kind == NODE_LOADED)
        return include(cone, node_operand(graph, node, followed ? 0 : 1), followed);
    for (size_t i = 0; node->kind == NODE_COMPUTED && i < node->instruction->input_count; i++) {
        if (followed ? input_is_followed(graph, node, i)
                     : !operand_is_predicate(&node->instruction->inputs[i]))
            TRY(include(cone, node_input(graph, node, i, 0), followed));
        if (!followed)
            TRY(include(cone, node_input(graph, node, i, 1), false));
    }
    return NULL;
}

/* Records what a high word says about the low word that it is made from. */
static void learn_from_high_word(const struct cone *cone, const struct node *node)
{
    const struct sass_instruction *in = node->instruction;
    if (node->kind != NODE_COMPUTED || !sass_has(in, MOD_HI))
        return;
    const bool shifts_right = in->operation == OP_SHF && sass_has(in, MOD_R);
    struct cone_node *low = cone_find(cone, node_input(cone->graph, node, shifts_right ? 2 : 0, 0));
    if (!low)
        return;
    if (shifts_right && type_has_sign(in->type) && node_input(cone->graph, node, 1, 0).bits == 31)
        low->sign_extended = true;
    else
        low->shifted_wide = true;
    low->sign_extended |= in->operation == OP_LEA && sass_has(in, MOD_SX32);
}

/*
 * Parameters and special registers sort first. All reads of one share an entry, whose node may be
 * newer than a node that uses it.
 */
static int compare_nodes(const void *left, const void *right)
{
    const struct node *a = ((const struct cone_node *)left)->node;
    const struct node *b = ((const struct cone_node *)right)->node;
    const bool a_is_shared = (a->kind == NODE_CONSTANT && !a->bank) || a->kind == NODE_SPECIAL;
    const bool b_is_shared = (b->kind == NODE_CONSTANT && !b->bank) || b->kind == NODE_SPECIAL;
    return compare_u64(b_is_shared, a_is_shared) ?: compare_u64(a->value.origin, b->value.origin);
}

struct error *cone_gather(const struct graph *graph, const struct value_pair *roots, size_t count,
                          struct cone *cone)
{
    cone->graph = graph;
    for (size_t i = 0; i < count; i++)
        TRY(include(cone, roots[i].low, true));
    for (size_t done = 0; done < cone->nodes.count; done++)
        TRY(include_operands(cone, cone->nodes.items[done].node, true));
    const size_t followed = cone->nodes.count;
    for (size_t i = 0; i < count; i++)
        TRY(include(cone, roots[i].high, false));
    for (size_t done = 0; done < cone->nodes.count; done++) {
        const struct node *node = cone->nodes.items[done].node;
        if (done < followed || node->kind == NODE_COMPUTED)
            TRY(include_operands(cone, node, false));
    }
    for (size_t i = followed; i < cone->nodes.count; i++)
        learn_from_high_word(cone, cone->nodes.items[i].node);

    VECTOR_SORT(&cone->nodes, compare_nodes);
    for (size_t i = 0; i < cone->nodes.count; i++)
        TRY(map_put(&cone->index, key_of(cone->nodes.items[i].node), i));
    return NULL;
}

void cone_release(struct cone *cone)
{
    free(cone->nodes.items);
    map_release(&cone->index);
}

const struct node *cone_high_word(const struct cone *cone, const struct node *low)
{
    const bool is_constant = low->kind == NODE_CONSTANT;
    if ((is_constant ? low->offset : low->skipped) % sizeof(uint64_t))
        return NULL;
    const struct cone_node *next = NULL;
    if (is_constant && !low->bank)
        next = find_key(cone, key_of_constant(low->offset + 4U));
    /* The high word is read by the same instruction, or by one of the next few. */
    for (uint32_t i = 1; !next && i <= (is_constant ? FURTHEST_HIGH_WORD : 1); i++) {
        next = find_key(cone, map_key(NODE_COMPUTED, low->value.origin + i));
        next = next && nodes_read_alike(cone->graph, low, next->node, 4) ? next : NULL;
    }
    return next && !next->followed ? next->node : NULL;
}
