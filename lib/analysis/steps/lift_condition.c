/* Lifts conditions. Of the comparisons in a condition, it keeps those that decided the result. */
#include "analysis/steps/lift.h"
#include "replay/compute.h"

#define MOST_REASONS 3

static struct term *choice_of(struct lifter *lifter, const struct node *node)
{
    struct term *choice = term_new(&lifter->terms, TERM_CHOICE);
    choice->known = value_is_known(node->value);
    choice->value = sign_extend(node->value.bits, 32);
    choice->thread_only = true;
    return choice;
}

static void add_reason(struct term *choice, struct term *reason)
{
    const bool is_choice = reason->kind == TERM_CHOICE;
    choice->thread_only &= reason->thread_only;
    for (size_t i = 0; i < (is_choice ? reason->count : reason->kind != TERM_NUMBER); i++)
        if (choice->count < MOST_REASONS)
            term_attach(choice, is_choice ? reason->operands[i].term : reason);
}

static enum relation relation_between(const struct term *a, const struct term *b, bool is_unsigned)
{
    const bool less = is_unsigned ? (uint64_t)a->value < (uint64_t)b->value : a->value < b->value;
    return a->value == b->value ? RELATION_EQUAL : less ? RELATION_LESS : RELATION_GREATER;
}

/* Whether a side of the comparison was declared as unsigned. */
static bool takes_unsigned(struct lifter *lifter, const struct node *node)
{
    for (size_t side = 0; side < 2; side++)
        if (scalar_is_unsigned(
                lifted(lifter, node_input(lifter->cone.graph, node, side, 0))->type.scalar))
            return true;
    return false;
}

/* With MOD_EX the inputs are high words, and the last one is the comparison of the low words. */
static struct term *compared(struct lifter *lifter, const struct node *node, size_t side)
{
    const struct graph *graph = lifter->cone.graph;
    const struct sass_instruction *in = node->instruction;
    const struct value own = node_input(graph, node, side, 0);
    struct value_pair number;
    if (!side && node_tests_wide_sign(graph, node, &number))
        return lifted_pair(lifter, number);
    if (in->inputs[side].words == 2)
        return lifted_pair(lifter, (struct value_pair){own, node_input(graph, node, side, 1)});
    if (!sass_has(in, MOD_EX)) {
        const bool is_equality = in->comparison == MOD_EQ || in->comparison == MOD_NE;
        return term_in_32_bits(&lifter->terms, lifted(lifter, own),
                               is_equality ? !takes_unsigned(lifter, node)
                                           : type_has_sign(in->type));
    }
    const struct node *low = graph_node(graph, node_input(graph, node, 3, 0));
    if (!low || low->kind != NODE_COMPUTED || low->instruction->operation != OP_ISETP)
        return NULL;
    return lifted_pair(lifter, (struct value_pair){node_input(graph, low, side, 0), own});
}

/*
 * Makes the comparison that was true: if `a < b` was `asked` and is false, the term is `a >= b`.
 * `*holds` says whether the relation that was asked is true.
 */
static struct term *comparison_of(struct lifter *lifter, const struct node *node,
                                  struct term *sides[2], unsigned asked, bool *holds)
{
    struct term *a = sides[0], *b = sides[1];
    const bool is_unsigned =
        node->instruction->operation == OP_ISETP && !type_has_sign(node->instruction->type);
    *holds = asked & relation_between(a, b, is_unsigned);
    if (a->kind == TERM_CHOICE && b->kind == TERM_NUMBER)
        return a;
    struct term *comparison = term_new(&lifter->terms, TERM_COMPARISON);
    comparison->operands[0] = (struct operand){a, 1};
    comparison->operands[1] = (struct operand){b, 1};
    comparison->count = 2;
    comparison->known = a->known && b->known;
    comparison->thread_only = a->thread_only && b->thread_only;
    comparison->is_unsigned = is_unsigned;
    comparison->relation = (*holds ? asked : ~asked) & RELATION_ANY;
    comparison->node = node;
    return comparison;
}

static struct term *spread_sign(struct terms *terms, struct term *number)
{
    return number->known && number->value >= 0
               ? term_number(terms, 0)
               : term_apply(terms, TERM_SHIFT_RIGHT, number, term_number(terms, 63));
}

/* The top bit of a 64-bit number, shifted down or spread over a whole word. */
static struct term *lift_sign(struct lifter *lifter, const struct node *node)
{
    struct value_pair number;
    bool holds;
    if (!node_tests_wide_sign(lifter->cone.graph, node, &number))
        return NULL;
    /* A second word that has a formula is a number of its own, as in an int2. */
    const struct cone_node *high = cone_find(&lifter->cone, number.high);
    if (high && high->followed)
        return NULL;
    if (type_has_sign(node->instruction->type))
        return spread_sign(&lifter->terms, lifted_pair(lifter, number));
    struct term *sides[] = {lifted_pair(lifter, number), term_number(&lifter->terms, 0)};
    struct term *reason = comparison_of(lifter, node, sides, RELATION_LESS, &holds);
    struct term *choice = choice_of(lifter, node);
    add_reason(choice, reason);
    return choice;
}

static struct term *lift_comparison(struct lifter *lifter, const struct node *node)
{
    const struct sass_instruction *in = node->instruction;
    struct term *sides[] = {compared(lifter, node, 0), NULL};
    sides[1] = compared(lifter, node, 1);
    if (!sides[0] || !sides[1])
        return NULL;
    /* From MOD_F to MOD_GE, a modifier's distance from MOD_F equals its enum relation. */
    const unsigned asked = in->comparison == MOD_T ? RELATION_ANY : in->comparison - MOD_F;
    bool holds;
    struct term *own = comparison_of(lifter, node, sides, asked, &holds);
    const struct value joined = node_input(lifter->cone.graph, node, 2, 0);
    struct term *other = lifted(lifter, joined), *choice = choice_of(lifter, node);
    /* One true side decides an `or`, and one false side an `and`. */
    const bool decisive = in->combination == MOD_OR, can_decide = in->combination != MOD_XOR;
    const bool own_decides = can_decide && own->known && (holds != node->output) == decisive;
    const bool other_decides = can_decide && value_is_known(joined) &&
                               ((joined.bits != 0) != in->inputs[2].inverted) == decisive;
    if (own_decides || !other_decides)
        add_reason(choice, own);
    if (!own_decides)
        add_reason(choice, other);
    return choice;
}

/* Whether the node's value would change if the boolean operand `truth` were inverted. */
static bool is_decisive(const struct graph *graph, const struct node *node, struct value truth)
{
    struct value operands[MOST_INPUT_WORDS];
    for (size_t i = 0; i < node->operand_count; i++) {
        operands[i] = node_operand(graph, node, i);
        if (operands[i].origin == truth.origin)
            operands[i] = value_of(!truth.bits);
    }
    return !value_is_known(truth) || node_evaluate(node, operands).bits != node->value.bits;
}

/*
 * Returns NULL unless the node's result is a boolean, or all its operands are booleans or
 * constants.
 */
static struct term *lift_logic(struct lifter *lifter, const struct node *node)
{
    const struct graph *graph = lifter->cone.graph;
    const bool gives_truth = operand_is_predicate(&node->instruction->outputs[node->output]);
    struct term *decisive[MOST_INPUT_WORDS], *all[MOST_INPUT_WORDS];
    size_t decisive_count = 0, count = 0;
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct value operand = node_operand(graph, node, i);
        const struct cone_node *entry = cone_find(&lifter->cone, operand);
        if (!operand.origin)
            continue;
        if (!gives_truth && (!entry || !entry->term || entry->term->kind != TERM_CHOICE))
            return NULL;
        all[count++] = lifted(lifter, operand);
        if (all[count - 1]->kind != TERM_CHOICE || is_decisive(graph, node, operand))
            decisive[decisive_count++] = all[count - 1];
    }
    struct term *choice = choice_of(lifter, node);
    for (size_t i = 0; i < (decisive_count ?: count); i++)
        add_reason(choice, decisive_count ? decisive[i] : all[i]);
    return choice;
}

struct term *lift_condition(struct lifter *lifter, const struct node *node)
{
    switch (node->instruction->operation) {
    case OP_ISETP:
        return lift_comparison(lifter, node) ?: lift_logic(lifter, node);
    case OP_SHF:
        return lift_sign(lifter, node);
    case OP_FSETP:
    case OP_PLOP3:
    case OP_LOP3:
    case OP_SEL:
    case OP_PRMT:
        return lift_logic(lifter, node);
    default:
        return NULL;
    }
}
