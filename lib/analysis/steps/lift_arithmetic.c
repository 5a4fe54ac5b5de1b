/* The formula of each integer instruction. sass/operations.h says what their inputs mean. */
#include "analysis/steps/lift.h"

/* One instruction that is being lifted. */
struct lifting {
    struct lifter *lifter;
    struct terms *terms;
    const struct node *node;
    const struct sass_instruction *in;
    bool wide; /* its result is the low word of a 64-bit number */
};

static struct value word_of(const struct lifting *lifting, size_t input, unsigned word)
{
    return node_input(lifting->lifter->cone.graph, lifting->node, input, word);
}

static struct term *number(const struct lifting *lifting, int64_t value)
{
    return term_number(lifting->terms, value);
}

/* Applies the minus or the `not` that the instruction puts before this input. */
static struct term *with_sign(const struct lifting *lifting, size_t input, struct term *term)
{
    const struct sass_operand *operand = &lifting->in->inputs[input];
    if (!operand->negated && !operand->inverted)
        return term;
    return term_add(lifting->terms, term_scale(lifting->terms, term, -1),
                    number(lifting, operand->inverted ? -1 : 0));
}

/* In 64-bit arithmetic, a 32-bit input is zero-extended, unless a high word sign-extends it. */
static struct term *plain_input(const struct lifting *lifting, size_t input)
{
    const struct value low = word_of(lifting, input, 0);
    if (lifting->in->inputs[input].words == 2)
        return lifted_pair(lifting->lifter, (struct value_pair){low, word_of(lifting, input, 1)});
    const struct cone_node *entry = cone_find(&lifting->lifter->cone, low);
    struct term *term = lifted(lifting->lifter, low);
    if (!lifting->wide || !entry || term->wide || entry->sign_extended)
        return term;
    return term_in_32_bits(lifting->terms, term, false);
}

static struct term *input_of(const struct lifting *lifting, size_t input)
{
    return with_sign(lifting, input, plain_input(lifting, input));
}

/* The input as the instruction's type reads its 32 bits. */
static struct term *typed_input(const struct lifting *lifting, size_t input)
{
    if (lifting->in->inputs[input].words == 2)
        return input_of(lifting, input);
    struct term *term = lifted(lifting->lifter, word_of(lifting, input, 0));
    return term_in_32_bits(lifting->terms, with_sign(lifting, input, term),
                           type_has_sign(lifting->in->type));
}

static struct term *add(struct lifting *lifting)
{
    struct term *sum = input_of(lifting, 0);
    for (size_t i = 1; i < (lifting->in->operation == OP_IADD3 ? 3U : 2U); i++)
        sum = term_add(lifting->terms, sum, input_of(lifting, i));
    return sum;
}

static bool is_shifted_wide(const struct lifting *lifting, size_t input)
{
    const struct cone_node *entry = cone_find(&lifting->lifter->cone, word_of(lifting, input, 0));
    return entry && entry->shifted_wide;
}

static struct term *multiply(struct lifting *lifting)
{
    const bool is_wide_form = lifting->in->operation == OP_IMAD_WIDE;
    const struct value by = word_of(lifting, 1, 0), added = word_of(lifting, 2, 0);
    const bool is_shift =
        !by.origin && __builtin_popcount(by.bits) == 1 && !added.origin && !added.bits;
    lifting->wide |= is_shift && is_shifted_wide(lifting, 0);
    struct term *(*const factor)(const struct lifting *, size_t) =
        is_wide_form && type_has_sign(lifting->in->type) ? typed_input : input_of;
    struct term *a = factor(lifting, 0), *b = factor(lifting, 1);
    return term_add(lifting->terms, input_of(lifting, 2), term_multiply(lifting->terms, a, b));
}

/*
 * Shifting a non-negative number right by 31 gives 0. The compiler does it only to round quotients.
 */
static struct term *shift_right(const struct lifting *lifting, struct term *term,
                                struct term *count)
{
    if (!term->wide && term_is_number(count, 31) && term->known && term->value >= 0 &&
        term->value <= INT32_MAX)
        return number(lifting, 0);
    return term_apply(lifting->terms, TERM_SHIFT_RIGHT, term, count);
}

static struct term *shift_and_add(struct lifting *lifting)
{
    const int64_t count = word_of(lifting, 3, 0).bits % 32;
    struct term *shifted;
    if (sass_has(lifting->in, MOD_HI)) {
        const bool has_sign = sass_has(lifting->in, MOD_SX32);
        if (!has_sign && (word_of(lifting, 2, 0).origin || word_of(lifting, 2, 0).bits))
            return NULL;
        struct term *whole = lifted(lifting->lifter, word_of(lifting, 0, 0));
        shifted = shift_right(lifting, term_in_32_bits(lifting->terms, whole, has_sign),
                              number(lifting, 32 - count));
    } else {
        shifted = term_scale(lifting->terms, plain_input(lifting, 0), INT64_C(1) << count);
    }
    return term_add(lifting->terms, input_of(lifting, 1), with_sign(lifting, 0, shifted));
}

static struct term *shift(struct lifting *lifting)
{
    const bool takes_high = sass_has(lifting->in, MOD_HI);
    struct term *count = lifted(lifting->lifter, word_of(lifting, 1, 0));
    if (sass_has(lifting->in, MOD_L)) {
        lifting->wide = is_shifted_wide(lifting, 0);
        return takes_high
                   ? NULL
                   : term_apply(lifting->terms, TERM_SHIFT_LEFT, input_of(lifting, 0), count);
    }
    if (takes_high)
        return shift_right(lifting, typed_input(lifting, 2), count);
    lifting->wide = true;
    const struct value_pair whole = {word_of(lifting, 0, 0), word_of(lifting, 2, 0)};
    return term_apply(lifting->terms, TERM_SHIFT_RIGHT, lifted_pair(lifting->lifter, whole), count);
}

static unsigned combine_tables(enum term_kind kind, unsigned a, unsigned b)
{
    return kind == TERM_AND ? a & b : kind == TERM_OR ? a | b : a ^ b;
}

/*
 * LOP3 is any function of three inputs, given as a table. This looks for the form (x OP y) OP z, in
 * which x may be inverted, and z may be missing.
 */
static struct term *logic(struct lifting *lifting)
{
    static const unsigned columns[] = {0xf0, 0xcc, 0xaa};
    struct term *inputs[3];
    unsigned meaningful = 0xff;
    for (size_t i = 0; i < 3; i++) {
        inputs[i] = input_of(lifting, i);
        meaningful &= term_is_number(inputs[i], 0) ? ~columns[i] : 0xff;
    }
    const unsigned table = word_of(lifting, 3, 0).bits;
    for (unsigned form = 0; form < 2 * 4 * 3 * 6; form++) {
        const size_t x = form % 3, y = (x + 1 + form / 3 % 2) % 3, z = 3 - x - y;
        const enum term_kind inner = TERM_AND + form / 6 % 3,
                             outer = TERM_AND + (form / 18 + 3) % 4;
        const bool inverts = form / 72, has_outer = outer <= TERM_XOR;
        const unsigned first =
            combine_tables(inner, inverts ? ~columns[x] : columns[x], columns[y]);
        if (((has_outer ? combine_tables(outer, first, columns[z]) : first) ^ table) & meaningful)
            continue;
        struct terms *terms = lifting->terms;
        struct term *term = inputs[x];
        if (inverts)
            term = term_add(terms, term_scale(terms, term, -1), number(lifting, -1));
        term = term_apply(terms, inner, term, inputs[y]);
        return has_outer ? term_apply(terms, outer, term, inputs[z]) : term;
    }
    return NULL;
}

static struct term *extreme(struct lifting *lifting)
{
    const struct sass_instruction *in = lifting->in;
    const size_t which = in->operation == OP_IMNMX ? 2 : 3;
    const bool least = (word_of(lifting, which, 0).bits != 0) != in->inputs[which].inverted;
    const enum term_kind kind = least ? TERM_MIN : TERM_MAX;
    struct term *a = typed_input(lifting, 0), *b = typed_input(lifting, 1);
    struct term *result = in->operation == OP_VIADDMNMX ? term_add(lifting->terms, a, b)
                                                        : term_apply(lifting->terms, kind, a, b);
    if (in->operation != OP_IMNMX)
        result = term_apply(lifting->terms, kind, result, typed_input(lifting, 2));
    return sass_has(in, MOD_RELU) ? term_apply(lifting->terms, TERM_MAX, result, number(lifting, 0))
                                  : result;
}

static struct term *absolute(struct lifting *lifting)
{
    struct term *term = term_in_32_bits(lifting->terms, input_of(lifting, 0), true);
    return term_apply(lifting->terms, TERM_ABS, term, term);
}

/* Where the condition is unknown, the result may still show which input was selected. */
static struct term *selected(struct lifting *lifting)
{
    const struct value condition = word_of(lifting, 2, 0), result = lifting->node->value;
    if (value_is_known(condition))
        return input_of(lifting, (condition.bits != 0) == lifting->in->inputs[2].inverted);
    const struct value a = word_of(lifting, 0, 0), b = word_of(lifting, 1, 0);
    if (!value_is_known(result) || !value_is_known(a) || !value_is_known(b) || a.bits == b.bits)
        return NULL;
    return input_of(lifting, result.bits == b.bits);
}

/* PRMT and SGXT mostly widen an 8-bit or 16-bit value, which does not change the number. */
static struct term *widened(struct lifting *lifting)
{
    struct term *term = input_of(lifting, 0);
    const struct value how = word_of(lifting, 1, 0);
    const bool keeps_low_byte = lifting->in->operation == OP_SGXT || how.bits % 16 == 0;
    if (how.origin || !keeps_low_byte || word_of(lifting, 2, 0).origin)
        return NULL;
    if (lifting->in->operation == OP_SGXT && !type_has_sign(lifting->in->type) && how.bits < 32)
        return term_apply(lifting->terms, TERM_AND, term,
                          number(lifting, (INT64_C(1) << how.bits) - 1));
    return term->known ? term : NULL;
}

static struct term *moved(struct lifting *lifting)
{
    return input_of(lifting, 0);
}

static struct term *(*const formulas[OP_COUNT])(struct lifting *) = {
    [OP_MOV] = moved,     [OP_SEL] = selected,       [OP_PRMT] = widened,
    [OP_SGXT] = widened,  [OP_IADD] = add,           [OP_IADD3] = add,
    [OP_IMAD] = multiply, [OP_IMAD_WIDE] = multiply, [OP_LEA] = shift_and_add,
    [OP_SHF] = shift,     [OP_LOP3] = logic,         [OP_IABS] = absolute,
    [OP_IMNMX] = extreme, [OP_IMNMX3] = extreme,     [OP_VIADDMNMX] = extreme,
};

static bool passes_a_carry(const struct sass_instruction *in)
{
    return in->operation != OP_LOP3 && in->outputs[1].kind != SASS_ABSENT &&
           in->outputs[1].number != SASS_TRUE;
}

struct term *lift_arithmetic(struct lifter *lifter, const struct node *node)
{
    const struct sass_instruction *in = node->instruction;
    if (!formulas[in->operation] || node->output || node->word || sass_has(in, MOD_X))
        return NULL;
    struct lifting lifting = {lifter, &lifter->terms, node, in,
                              in->outputs[0].words == 2 || passes_a_carry(in)};
    struct term *term = formulas[in->operation](&lifting);
    if (!term || term->node)
        return term;
    /* Bits are masked in each word on its own, so a 64-bit input gives a 64-bit result. */
    for (size_t i = 0; in->operation == OP_LOP3 && i < 3; i++)
        lifting.wide |= lifted(lifter, word_of(&lifting, i, 0))->wide;
    term->wide = lifting.wide;
    return term;
}
