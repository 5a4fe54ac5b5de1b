#include "analysis/steps/term.h"

/* Values wrap at 64 bits, as addresses do. */
static int64_t plus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t times(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

void terms_release(struct terms *terms)
{
    VECTOR_EACH (term, &terms->list)
        free(*term);
    free(terms->list.items);
}

static struct term *keep(struct terms *terms, const struct term *made)
{
    OWNED(free) struct term *term = NULL;
    OWNED(error_free) struct error *error = ALLOC(&term, 1) ?: VECTOR_PUSH(&terms->list, term);
    terms->failed |= error != NULL;
    if (error) {
        terms->spare = (struct term){TERM_UNTRACED};
        return &terms->spare;
    }
    *term = *made;
    term->site = terms->site;
    return TAKE(term);
}

struct term *term_new(struct terms *terms, enum term_kind kind)
{
    return keep(terms, &(struct term){kind});
}

struct term *term_number(struct terms *terms, int64_t value)
{
    return keep(terms, &(struct term){TERM_NUMBER, true, value, .thread_only = true});
}

void term_attach(struct term *term, struct term *operand)
{
    EACH_OPERAND (other, term)
        if (other->term == operand)
            return;
    if (term->count < MOST_OPERANDS)
        term->operands[term->count++] = (struct operand){operand, 1};
}

/*
 * Merges two operands with the same term. If one instruction adds the same amount again, it is in a
 * loop, and the passes are counted.
 */
static bool merge_operand(struct operand *old, struct operand added)
{
    if (old->term != added.term)
        return false;
    const bool repeats = added.pc && old->pc == added.pc && added.passes == 1 &&
                         old->factor == times(added.factor, old->passes);
    if (!repeats && (old->passes > 1 || added.passes > 1))
        return false;
    old->factor = plus(old->factor, added.factor);
    old->passes += repeats;
    old->pc = repeats ? old->pc : 0;
    return true;
}

/* False if the sum has no room for it. */
static bool add_operand(struct term *sum, struct operand added)
{
    if (!added.factor)
        return true;
    for (size_t i = 0; i < sum->count; i++)
        if (merge_operand(&sum->operands[i], added))
            return true;
    if (sum->count == MOST_OPERANDS)
        return false;
    sum->operands[sum->count++] = added;
    return true;
}

/* A sum from another source line stays whole, so that it can be shown as that line's step. */
static bool may_open(const struct terms *terms, const struct term *term, int64_t factor)
{
    if (term->kind != TERM_SUM)
        return false;
    const bool same_line = term->thread_only || !sites_differ(term->site, terms->site);
    return term->count == 1 ? same_line && (factor == 1 || term->operands[0].passes == 1)
                            : same_line && factor == 1;
}

static void add_to_sum(const struct terms *terms, struct term *sum, struct term *term,
                       int64_t factor)
{
    if (term->kind == TERM_NUMBER) {
        add_operand(sum, (struct operand){NULL, times(term->value, factor), terms->site.pc, 1});
        return;
    }
    struct term opened = *sum;
    bool fits = may_open(terms, term, factor);
    for (size_t i = 0; fits && i < term->count; i++) {
        struct operand part = term->operands[i];
        part.factor = times(part.factor, factor);
        fits = add_operand(&opened, part);
    }
    /* Leave room for the second of the two terms that are being added. */
    if (fits && opened.count < MOST_OPERANDS)
        *sum = opened;
    else
        add_operand(sum, (struct operand){term, factor, terms->site.pc, 1});
}

static struct term *finish_sum(struct terms *terms, const struct term *draft)
{
    struct term sum = {TERM_SUM, .known = true, .thread_only = true};
    bool is_constant = true;
    EACH_OPERAND (operand, draft) {
        if (!operand->factor)
            continue;
        sum.operands[sum.count++] = *operand;
        sum.value = plus(sum.value, operand_value(operand));
        sum.known &= !operand->term || operand->term->known;
        sum.thread_only &= !operand->term || operand->term->thread_only;
        is_constant &= !operand->term && operand->passes == 1;
    }
    if (is_constant)
        return term_number(terms, sum.value);
    const struct operand *first = sum.operands;
    return sum.count == 1 && first->term && first->factor == 1 ? first->term : keep(terms, &sum);
}

/* The divisor d if `product` is -d × (dividend / d); otherwise NULL. */
static struct term *divisor_taken_away(const struct term *dividend, const struct term *product)
{
    if (product->kind != TERM_SUM || product->count != 1 || !product->operands[0].term)
        return NULL;
    const struct term *inner = product->operands[0].term;
    const int64_t factor = product->operands[0].factor;
    const bool has_two_sides = inner->kind == TERM_PRODUCT && factor == -1;
    for (size_t side = 0; side <= has_two_sides; side++) {
        const struct term *quotient = has_two_sides ? inner->operands[side].term : inner;
        if (quotient->kind != TERM_QUOTIENT || quotient->operands[0].term != dividend)
            continue;
        struct term *divisor = quotient->operands[1].term;
        struct term *other = has_two_sides ? inner->operands[!side].term : divisor;
        if (divisor->known && other->known &&
            divisor->value == (has_two_sides ? other->value : times(factor, -1)))
            return other;
    }
    return NULL;
}

struct term *term_add(struct terms *terms, struct term *a, struct term *b)
{
    if (term_is_number(a, 0) || term_is_number(b, 0))
        return term_is_number(a, 0) ? b : a;
    if (divisor_taken_away(a, b))
        return term_apply(terms, TERM_REMAINDER, a, divisor_taken_away(a, b));
    if (divisor_taken_away(b, a))
        return term_apply(terms, TERM_REMAINDER, b, divisor_taken_away(b, a));
    struct term sum = {TERM_SUM};
    add_to_sum(terms, &sum, a, 1);
    add_to_sum(terms, &sum, b, 1);
    return finish_sum(terms, &sum);
}

struct term *term_scale(struct terms *terms, struct term *term, int64_t factor)
{
    if (factor == 1)
        return term;
    struct term sum = {TERM_SUM};
    add_to_sum(terms, &sum, term, factor);
    return finish_sum(terms, &sum);
}

static struct term *binary(struct terms *terms, enum term_kind kind, struct term *a, struct term *b,
                           int64_t value)
{
    const struct term made = {kind,
                              a->known && b->known,
                              value,
                              .thread_only = a->thread_only && b->thread_only,
                              .operands = {{a, 1}, {b, 1}},
                              .count = kind == TERM_ABS ? 1 : 2};
    if (a->kind == TERM_NUMBER && b->kind == TERM_NUMBER)
        return term_number(terms, value);
    return keep(terms, &made);
}

/* Replaces 4 × x by x, and returns 4. */
static int64_t take_factor(const struct terms *terms, struct term **term)
{
    const struct operand *only = (*term)->operands;
    if ((*term)->count != 1 || !may_open(terms, *term, 2) || !only->term)
        return 1;
    *term = only->term;
    return only->factor;
}

struct term *term_multiply(struct terms *terms, struct term *a, struct term *b)
{
    if (a->kind == TERM_NUMBER || b->kind == TERM_NUMBER)
        return a->kind == TERM_NUMBER ? term_scale(terms, b, a->value)
                                      : term_scale(terms, a, b->value);
    const int64_t of_a = take_factor(terms, &a), of_b = take_factor(terms, &b);
    return term_scale(terms, binary(terms, TERM_PRODUCT, a, b, times(a->value, b->value)),
                      times(of_a, of_b));
}

static int64_t evaluate(enum term_kind kind, int64_t a, int64_t b)
{
    switch (kind) {
    case TERM_QUOTIENT:
        return b > 0 ? a / b : 0;
    case TERM_REMAINDER:
        return b > 0 ? a % b : 0;
    case TERM_SHIFT_LEFT:
        return (int64_t)((uint64_t)a << (b & 63));
    case TERM_SHIFT_RIGHT:
        return a >> (b & 63);
    case TERM_AND:
        return a & b;
    case TERM_OR:
        return a | b;
    case TERM_XOR:
        return a ^ b;
    case TERM_MIN:
        return a < b ? a : b;
    case TERM_MAX:
        return a > b ? a : b;
    default:
        return a < 0 ? times(a, -1) : a;
    }
}

static bool is_power_of_two(int64_t value)
{
    return value > 0 && __builtin_popcountll((uint64_t)value) == 1;
}

/* Whether the term is -1 because it spreads the sign of a negative number. */
static bool is_spread_sign(const struct term *term)
{
    return term->kind == TERM_SHIFT_RIGHT && term->known && term->value == -1 &&
           (term_is_number(term->operands[1].term, 31) ||
            term_is_number(term->operands[1].term, 63));
}

/*
 * The compiler divides a negative x by a power of two d as (x + d - 1) >> log d, and makes d - 1
 * from the sign of x. Given that sum, returns x. Returns NULL for any other term.
 */
static struct term *rounded_dividend(const struct term *sum, int64_t divisor)
{
    EACH_OPERAND (bias, sum) {
        if (sum->kind != TERM_SUM || !sum->known || operand_value(bias) != divisor - 1)
            continue;
        for (struct term *from = bias->term; from && from->count && from->kind > TERM_SUM;) {
            from = from->operands[0].term;
            if (from->value < 0 && from->value == plus(sum->value, 1 - divisor) &&
                !is_spread_sign(from))
                return from;
        }
    }
    return NULL;
}

/* Whether a mask keeps exactly the one or two bytes that a load read. */
static bool is_whole_of_load(const struct term *term, int64_t mask)
{
    return term->kind == TERM_LOAD && term->node && term->node->size <= 2 &&
           mask == (INT64_C(1) << 8 * term->node->size) - 1;
}

static struct term *mask_as_arithmetic(struct terms *terms, struct term *term, int64_t mask)
{
    /* A remainder subtracts the rounded dividend without its low bits. Its high bits may go too. */
    const int64_t unit = mask & times(mask, -1);
    struct term *dividend = unit > 1 ? rounded_dividend(term, unit) : NULL;
    if (!dividend && (!term->known || term->value < 0))
        return NULL;
    if (is_whole_of_load(term, mask))
        return term;
    if (is_power_of_two(plus(mask, 1)))
        return term_apply(terms, TERM_REMAINDER, term, term_number(terms, mask + 1));
    if (!dividend && !is_power_of_two(times(mask, -1)))
        return NULL;
    return term_scale(
        terms, term_apply(terms, TERM_QUOTIENT, dividend ?: term, term_number(terms, unit)), unit);
}

/*
 * Rewrites a shift or mask as a product, quotient or remainder, and an `or` as a sum, where the
 * values allow it. Otherwise returns NULL.
 */
static struct term *as_arithmetic(struct terms *terms, enum term_kind kind, struct term *a,
                                  struct term *b)
{
    const bool is_natural = a->known && a->value >= 0;
    if (kind == TERM_OR && a->known && b->known && !(a->value & b->value))
        return term_add(terms, a, b);
    if (kind == TERM_ABS && is_natural)
        return a;
    /* A mask that is made from a sign selects, as in `i < 0 ? i + size : i`. */
    if (kind == TERM_AND && (is_spread_sign(a) || is_spread_sign(b) || term_is_number(b, 0)))
        return is_spread_sign(b) ? a : b;
    if (b->kind != TERM_NUMBER)
        return NULL;
    if (kind == TERM_SHIFT_LEFT)
        return term_scale(terms, a, evaluate(kind, 1, b->value));
    if (kind == TERM_SHIFT_RIGHT && !b->value)
        return a;
    if (kind == TERM_SHIFT_RIGHT && b->value > 0 && b->value < 63) {
        const int64_t divisor = INT64_C(1) << b->value;
        struct term *dividend = rounded_dividend(a, divisor) ?: is_natural ? a : NULL;
        return dividend ? term_apply(terms, TERM_QUOTIENT, dividend, term_number(terms, divisor))
                        : NULL;
    }
    return kind == TERM_AND ? mask_as_arithmetic(terms, a, b->value) : NULL;
}

struct term *term_apply(struct terms *terms, enum term_kind kind, struct term *a, struct term *b)
{
    const bool commutes = kind >= TERM_AND && kind <= TERM_MAX;
    if (commutes && a->kind == TERM_NUMBER && b->kind != TERM_NUMBER)
        return term_apply(terms, kind, b, a);
    b = kind == TERM_ABS ? a : b;
    return as_arithmetic(terms, kind, a, b)
               ?: binary(terms, kind, a, b, evaluate(kind, a->value, b->value));
}

struct term *term_in_32_bits(struct terms *terms, struct term *term, bool has_sign)
{
    const int64_t value = has_sign ? sign_extend((uint64_t)term->value, 32) : (uint32_t)term->value;
    if (!term->known || value == term->value)
        return term;
    if (term->kind == TERM_NUMBER)
        return term_number(terms, value);
    if (term->kind == TERM_WRAP)
        return term_in_32_bits(terms, term->operands[0].term, has_sign);
    struct term *wrap = keep(terms, &(struct term){TERM_WRAP, true, value, .node = term->node,
                                                   .operands = {{term, 1}}, .count = 1});
    if (term->kind > TERM_LOAD && term->site.pc)
        wrap->site = term->site;
    return wrap;
}
