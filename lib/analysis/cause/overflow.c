#include "analysis/cause/overflow.h"

#define MOST_TRIED_STEPS 16

static int64_t signed_input(const struct graph *graph, const struct node *node, size_t input)
{
    const int64_t value = sign_extend(node_operand(graph, node, input).bits, 32);
    return node->instruction->inputs[input].negated ? -value : value;
}

/*
 * Whether the node is a complete 32-bit result. A word of wider arithmetic is not: it produces or
 * consumes a carry.
 */
static bool stands_alone(const struct node *node)
{
    const struct sass_instruction *in = node->instruction;
    return node->kind == NODE_COMPUTED && value_is_known(node->value) && !node->output &&
           operand_words(&in->outputs[0]) == 1 && !sass_has(in, MOD_X) && !sass_has(in, MOD_HI) &&
           (in->outputs[1].kind == SASS_ABSENT || in->outputs[1].number == SASS_TRUE);
}

/* A step's result may have been learned from a register while its operands stay unknown. */
static bool has_known_operands(const struct graph *graph, const struct node *node)
{
    for (size_t i = 0; i < node->operand_count; i++)
        if (!value_is_known(node_operand(graph, node, i)))
            return false;
    return true;
}

/* Expresses a sum, a product or a shift as `left` × `factor` + `added`, in 64 bits. */
static struct wrap exact_step(const struct graph *graph, const struct node *node)
{
    if (!stands_alone(node) || node->operand_count < 2 || !has_known_operands(graph, node))
        return (struct wrap){0};
    const int64_t a = signed_input(graph, node, 0), b = signed_input(graph, node, 1);
    switch (node->instruction->operation) {
    case OP_IADD:
        return (struct wrap){true, a, 1, b};
    case OP_IADD3:
        return (struct wrap){true, a, 1, b + signed_input(graph, node, 2)};
    case OP_IMAD:
        return (struct wrap){true, a, b, signed_input(graph, node, 2)};
    case OP_SHF:
        return (struct wrap){sass_has(node->instruction, MOD_L) && b >= 0 && b < 32, a,
                             INT64_C(1) << (b & 31)};
    case OP_LEA:
        return (struct wrap){
            true, a, INT64_C(1) << (node_operand(graph, node, node->operand_count - 2U).bits & 31),
            b};
    default:
        return (struct wrap){0};
    }
}

static uint64_t try_bits(const struct slice *address, const struct node *node, uint32_t bits)
{
    return slice_try(address, (struct trial){.low = node, .bits = bits});
}

/*
 * Whether this step's overflow explains the offset. The step's result has its top bit set, and it
 * overflowed if the address misreads that bit: a large result is taken as negative, or a small
 * negative result as large.
 */
static bool explains(const struct slice *address, const struct node *node, int64_t exact,
                     int64_t offset, int64_t *unwrapped)
{
    const uint32_t bits = node->value.bits;
    const uint64_t at_zero = try_bits(address, node, 0),
                   scale = try_bits(address, node, 1) - at_zero;
    const int64_t taken = exact < 0 ? (int64_t)bits : sign_extend(bits, 32);
    if (!scale || scale > UINT32_MAX ||
        try_bits(address, node, bits) - at_zero != scale * (uint64_t)taken)
        return false;
    *unwrapped = (int64_t)((uint64_t)offset + scale * (uint64_t)(exact - taken));
    return exact < 0 ? offset > INT32_MAX && *unwrapped > -offset / 2 && *unwrapped < offset / 2
                     : offset < 0 && *unwrapped >= 0;
}

struct wrap overflow_find(const struct slice *address, int64_t offset)
{
    size_t tried = 0;
    for (size_t i = address->partial ? 0 : address->nodes.count; i-- && tried < MOST_TRIED_STEPS;) {
        const struct node *node = address->nodes.items[i];
        struct wrap wrap = exact_step(address->graph, node);
        wrap.exact = wrap.left * wrap.factor + wrap.added;
        if (!(node->value.bits >> 31) || !wrap.found || wrap.exact < INT32_MIN)
            continue;
        tried++;
        if (explains(address, node, wrap.exact, offset, &wrap.offset))
            return wrap;
    }
    return (struct wrap){0};
}
