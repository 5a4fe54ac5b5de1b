/*
 * Recognises integer division. The GPU has no instruction for it: code multiplies by a reciprocal,
 * keeps the high word, and then shifts and corrects it in ways that differ between compilers and
 * libraries. Instead of matching patterns, this runs the instructions after such a product on other
 * dividends, and checks whether they divide.
 */
#include "analysis/steps/lift.h"
#include "replay/compute.h"

#define FURTHEST_FROM_PRODUCT 6
#define MOST_NODES 24
#define MOST_TRIED_DIVISIONS 2048

/* An estimated quotient may need a correction of up to 2, by instructions that may not have run. */
#define MOST_CORRECTION 2
#define TRIED_MULTIPLES 16

/* The nodes that lead from a dividend to what may be its quotient or its remainder. */
struct division {
    const struct cone *cone;
    const struct cone_node *dividend, *reciprocal, *divisor; /* the last two may be NULL */
    const struct node *nodes[MOST_NODES];                    /* each after its operands */
    size_t count;
};

/* A signed division works on absolute values, and may compute the divisor's more than once. */
static const struct cone_node *without_abs(const struct cone *cone, const struct cone_node *entry)
{
    const struct node *node = entry ? entry->node : NULL;
    return node && node->kind == NODE_COMPUTED && node->instruction->operation == OP_IABS
               ? cone_find(cone, node_operand(cone->graph, node, 0))
               : entry;
}

static size_t position_of(const struct division *division, struct value value)
{
    size_t at = 0;
    while (at < division->count && division->nodes[at]->value.origin != value.origin)
        at++;
    return at;
}

/*
 * Collects the nodes that compute `value`. Returns false if they depend on anything but the
 * dividend, the divisor, its reciprocal and shift counts.
 */
static bool collect(struct division *division, struct value value, unsigned depth)
{
    const struct cone_node *entry = cone_find(division->cone, value);
    if (!entry)
        return !value.origin && value_is_known(value);
    if (entry == division->dividend || entry == division->reciprocal ||
        without_abs(division->cone, entry) == division->divisor ||
        position_of(division, value) < division->count)
        return true;
    const struct node *node = entry->node;
    if (node->kind != NODE_COMPUTED || depth > FURTHEST_FROM_PRODUCT + 2)
        return false;
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct value operand = node_operand(division->cone->graph, node, i);
        const bool is_count =
            node->instruction->operation == OP_SHF && i == 1 && value_is_known(operand);
        if (!is_count && !collect(division, operand, depth + 1))
            return false;
    }
    if (division->count == MOST_NODES)
        return false;
    division->nodes[division->count++] = node;
    return true;
}

/* What the last node would be for another dividend. */
static int64_t result_for(const struct division *division, int64_t dividend)
{
    struct value results[MOST_NODES + 1] = {0};
    for (size_t at = 0; at < division->count; at++) {
        const struct node *node = division->nodes[at];
        struct value operands[MOST_INPUT_WORDS];
        for (size_t i = 0; i < node->operand_count; i++) {
            const struct value operand = node_operand(division->cone->graph, node, i);
            const size_t from = position_of(division, operand);
            operands[i] = from < at ? results[from]
                          : cone_find(division->cone, operand) == division->dividend
                              ? value_of((uint64_t)dividend)
                              : operand;
        }
        results[at] = node_evaluate(node, operands);
    }
    return sign_extend(results[division->count - 1].bits, 32);
}

/* The divisor that a fixed reciprocal stands for, or 0 if the nodes do not divide. */
static int64_t find_fixed_divisor(const struct division *division)
{
    int64_t below = 0, divisor = INT32_MAX;
    if (result_for(division, divisor) < 1)
        return 0;
    while (divisor - below > 1) {
        const int64_t middle = (below + divisor) / 2;
        *(result_for(division, middle) < 1 ? &below : &divisor) = middle;
    }
    const int64_t most = INT32_MAX / divisor;
    return result_for(division, divisor) == 1 && result_for(division, most * divisor) == most &&
                   result_for(division, most * divisor - 1) == most - 1
               ? divisor
               : 0;
}

/* TERM_QUOTIENT, TERM_REMAINDER or TERM_OTHER, by how the result follows the dividend. */
static enum term_kind kind_of_result(const struct division *division, int64_t dividend,
                                     int64_t divisor)
{
    const int64_t result = result_for(division, dividend);
    const int64_t far = result_for(division, dividend + TRIED_MULTIPLES * divisor) - result;
    const int64_t near = result_for(division, dividend + 1) - result;
    if (result == dividend / divisor && llabs(far - TRIED_MULTIPLES) <= MOST_CORRECTION)
        return TERM_QUOTIENT;
    const bool repeats = far % divisor == 0 && llabs(far / divisor) <= MOST_CORRECTION;
    return result == dividend % divisor && repeats && (near == 1 || near == 1 - divisor)
               ? TERM_REMAINDER
               : TERM_OTHER;
}

/* Tries the factor `side` of the product as the dividend, and the other as the reciprocal. */
static struct term *try_division(struct lifter *lifter, const struct cone_node *entry, size_t side)
{
    const struct cone *cone = &lifter->cone;
    struct terms *terms = &lifter->terms;
    struct division division = {
        cone, cone_find(cone, node_input(cone->graph, entry->high_product, side, 0)),
        cone_find(cone, node_input(cone->graph, entry->high_product, !side, 0))};
    const struct cone_node *reciprocal = division.reciprocal;
    if (reciprocal)
        division.divisor = without_abs(cone, cone_find(cone, reciprocal->reciprocal_of));
    const bool is_fixed = !reciprocal || reciprocal->node->kind == NODE_CONSTANT;
    if (!division.dividend || !division.dividend->term || division.dividend->reciprocal_of.origin ||
        !(is_fixed || division.divisor) || !collect(&division, entry->node->value, 0) ||
        !division.count)
        return NULL;
    struct term *dividend = division.dividend->term;
    if (is_fixed) {
        const int64_t divisor = find_fixed_divisor(&division);
        return divisor ? term_apply(terms, TERM_QUOTIENT, dividend, term_number(terms, divisor))
                       : NULL;
    }
    struct term *divisor = division.divisor->term;
    if (!divisor || !dividend->known || !divisor->known || dividend->value < 0 ||
        dividend->value > INT32_MAX || divisor->value <= 0 || divisor->value > INT32_MAX)
        return NULL;
    const enum term_kind kind = kind_of_result(&division, dividend->value, divisor->value);
    return kind == TERM_OTHER ? NULL : term_apply(terms, kind, dividend, divisor);
}

/*
 * Inherits from the operands the latest high product, and the divisor whose reciprocal they
 * compute.
 */
static void inherit(const struct cone *cone, struct cone_node *entry)
{
    const struct node *node = entry->node;
    const struct value first = node_operand(cone->graph, node, 0);
    struct value reciprocal_of = node->instruction->operation == OP_I2F ? first : value_of(0);
    bool has_dividend = false;
    for (size_t i = 0; i < node->operand_count; i++) {
        const struct cone_node *operand = cone_find(cone, node_operand(cone->graph, node, i));
        if (!operand || !operand->followed)
            continue;
        if (operand->reciprocal_of.origin)
            reciprocal_of = operand->reciprocal_of;
        has_dividend |= node_is_high_product(node) && !operand->reciprocal_of.origin;
        const struct node *product = operand->high_product, *latest = entry->high_product;
        if (product && operand->distance < FURTHEST_FROM_PRODUCT &&
            (!latest || product->value.origin > latest->value.origin)) {
            entry->high_product = product;
            entry->distance = operand->distance + 1;
        }
    }
    if (!has_dividend) {
        entry->reciprocal_of = reciprocal_of;
        return;
    }
    entry->high_product = node;
    entry->distance = 0;
}

struct term *lift_division(struct lifter *lifter, struct cone_node *entry)
{
    inherit(&lifter->cone, entry);
    const enum sass_operation operation = entry->node->instruction->operation;
    const bool may_end_one = (operation >= OP_IADD3 && operation <= OP_LEA) || operation == OP_SHF;
    if (!entry->high_product || !may_end_one || lifter->divisions_tried++ >= MOST_TRIED_DIVISIONS)
        return NULL;
    return try_division(lifter, entry, 0) ?: try_division(lifter, entry, 1);
}
