#include "replay/arithmetic.h"

typedef unsigned __int128 wide_sum;

static uint64_t low_bits(unsigned count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static unsigned width_of(const struct sass_operand *operand)
{
    return operand->words == 2 ? 64 : 32;
}

static bool holds(const struct sass_instruction *in, const struct operand_bits *bits, size_t input)
{
    return in->inputs[input].kind != SASS_ABSENT &&
           (bits->inputs[input] != 0) != in->inputs[input].inverted;
}

static bool carry_in(const struct sass_instruction *in, const struct operand_bits *bits,
                     size_t input)
{
    return sass_has(in, MOD_X) && holds(in, bits, input);
}

/* A negated term is ~x + 1. For x = 0 that exceeds the width, and so produces a carry. */
static wide_sum term(const struct sass_operand *operand, uint64_t value, unsigned width)
{
    const bool flipped = operand->negated || operand->inverted;
    return (wide_sum)((flipped ? ~value : value) & low_bits(width)) + operand->negated;
}

static uint64_t input(const struct sass_instruction *in, const struct operand_bits *bits,
                      size_t number)
{
    const unsigned width = width_of(&in->inputs[number]);
    return (uint64_t)term(&in->inputs[number], bits->inputs[number], width) & low_bits(width);
}

/* The input, extended to 64 bits as the instruction's type says. */
static uint64_t typed_input(const struct sass_instruction *in, const struct operand_bits *bits,
                            size_t number)
{
    const uint64_t value = input(in, bits, number);
    return type_has_sign(in->type) ? (uint64_t)sign_extend(value, width_of(&in->inputs[number]))
                                   : value;
}

static void give_sum(struct operand_bits *bits, wide_sum sum, unsigned width)
{
    bits->outputs[0] = (uint64_t)sum;
    bits->outputs[1] = sum >> width >= 1;
    bits->outputs[2] = sum >> width >= 2;
}

static bool add(const struct sass_instruction *in, struct operand_bits *bits)
{
    const unsigned width = width_of(&in->outputs[0]);
    const size_t terms = in->operation == OP_IADD3 ? 3 : 2;
    wide_sum sum = (wide_sum)carry_in(in, bits, terms) + carry_in(in, bits, terms + 1);
    for (size_t i = 0; i < terms; i++)
        sum += term(&in->inputs[i], bits->inputs[i], width);
    give_sum(bits, sum, width);
    return !sass_has(in, MOD_SAT);
}

static bool multiply(const struct sass_instruction *in, struct operand_bits *bits)
{
    const unsigned width = in->operation == OP_IMAD ? 32 : 64;
    const uint64_t product = typed_input(in, bits, 0) * typed_input(in, bits, 1) & low_bits(width);
    give_sum(bits, product + term(&in->inputs[2], bits->inputs[2], width) + carry_in(in, bits, 3),
             width);
    bits->outputs[0] >>= in->operation == OP_IMAD_HI ? 32 : 0;
    return true;
}

static bool shift_and_add(const struct sass_instruction *in, struct operand_bits *bits)
{
    const uint64_t a = bits->inputs[0];
    const uint64_t whole =
        sass_has(in, MOD_SX32) ? (uint64_t)sign_extend(a, 32) : bits->inputs[2] << 32 | a;
    const uint64_t shifted = whole << bits->inputs[3] % 32 >> (sass_has(in, MOD_HI) ? 32 : 0);
    give_sum(bits,
             term(&in->inputs[0], shifted, 32) + term(&in->inputs[1], bits->inputs[1], 32) +
                 carry_in(in, bits, 4),
             32);
    return in->outputs[0].words < 2;
}

static uint64_t look_up(uint64_t table, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static bool logic(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] =
        look_up(bits->inputs[3], input(in, bits, 0), input(in, bits, 1), input(in, bits, 2)) &
        low_bits(width_of(&in->outputs[0]));
    bits->outputs[1] = bits->outputs[0] || holds(in, bits, 4);
    return true;
}

static bool predicate_logic(const struct sass_instruction *in, struct operand_bits *bits)
{
    bool given[3];
    for (size_t i = 0; i < 3; i++)
        given[i] =
            operand_is_predicate(&in->inputs[i]) ? holds(in, bits, i) : input(in, bits, i) >> 31;
    for (size_t i = 0; i < 2; i++)
        bits->outputs[i] = look_up(bits->inputs[3 + i], given[0], given[1], given[2]) & 1;
    return true;
}

static bool funnel_shift(const struct sass_instruction *in, struct operand_bits *bits)
{
    const unsigned width = in->type == MOD_U64 || in->type == MOD_S64 ? 64 : 32;
    const uint64_t asked = bits->inputs[1], whole = bits->inputs[2] << 32 | bits->inputs[0];
    const uint64_t shift = sass_has(in, MOD_W) ? asked % width : min_u64(asked, width);
    const wide_sum extended =
        (wide_sum)(type_has_sign(in->type) ? (__int128)(int64_t)whole : (__int128)whole);
    const uint64_t result = (uint64_t)(sass_has(in, MOD_L) ? extended << shift : extended >> shift);
    bits->outputs[0] = result >> (sass_has(in, MOD_HI) ? 32 : 0);
    return in->outputs[0].words < 2;
}

static bool permute(const struct sass_instruction *in, struct operand_bits *bits)
{
    static const enum sass_modifier other_modes[] = {MOD_F4E, MOD_B4E, MOD_RC8,
                                                     MOD_ECL, MOD_ECR, MOD_RC16};
    for (size_t i = 0; i < COUNT_OF(other_modes); i++)
        if (sass_has(in, other_modes[i]))
            return false;
    const uint64_t bytes = bits->inputs[2] << 32 | bits->inputs[0];
    for (unsigned i = 0; i < 4; i++) {
        const uint64_t choice = bits->inputs[1] >> 4 * i, byte = bytes >> 8 * (choice & 7) & 0xff;
        bits->outputs[0] |= (choice & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return true;
}

static unsigned bit_count(const struct sass_instruction *in, uint64_t asked)
{
    return (unsigned)(sass_has(in, MOD_W) ? asked % 32 : min_u64(asked, 32));
}

static bool extend(const struct sass_instruction *in, struct operand_bits *bits)
{
    const unsigned count = bit_count(in, bits->inputs[1]);
    bits->outputs[0] = count && type_has_sign(in->type)
                           ? (uint64_t)sign_extend(bits->inputs[0], count)
                           : bits->inputs[0] & low_bits(count);
    return true;
}

static bool make_mask(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] = low_bits(bit_count(in, bits->inputs[1])) << bit_count(in, bits->inputs[0]);
    return true;
}

static bool absolute(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] = (uint64_t)llabs(sign_extend(bits->inputs[0], 32));
    return true;
}

static bool is_less(const struct sass_instruction *in, uint64_t a, uint64_t b)
{
    return type_has_sign(in->type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t extreme_of(const struct sass_instruction *in, bool least, uint64_t a, uint64_t b)
{
    return is_less(in, a, b) == least ? a : b;
}

static bool extreme(const struct sass_instruction *in, struct operand_bits *bits)
{
    const bool least = holds(in, bits, in->operation == OP_IMNMX ? 2 : 3);
    const uint64_t a = typed_input(in, bits, 0), b = typed_input(in, bits, 1);
    uint64_t result = extreme_of(in, least, a, b);
    if (in->operation == OP_VIADDMNMX)
        result = type_has_sign(in->type) ? (uint64_t)sign_extend(a + b, 32) : (uint32_t)(a + b);
    if (in->operation != OP_IMNMX)
        result = extreme_of(in, least, result, typed_input(in, bits, 2));
    bits->outputs[0] = sass_has(in, MOD_RELU) ? extreme_of(in, false, result, 0) : result;
    for (size_t i = 1; i < in->output_count; i++)
        if (in->outputs[i].kind != SASS_ABSENT && in->outputs[i].number != SASS_TRUE)
            return false;
    return true;
}

static bool find_top_one(const struct sass_instruction *in, struct operand_bits *bits)
{
    uint32_t value = (uint32_t)input(in, bits, 0);
    if (type_has_sign(in->type) && value >> 31)
        value = ~value;
    const uint32_t zeros = value ? (uint32_t)__builtin_clz(value) : 0;
    bits->outputs[0] = !value ? UINT32_MAX : sass_has(in, MOD_SH) ? zeros : 31 - zeros;
    return in->outputs[1].kind == SASS_ABSENT || in->outputs[1].number == SASS_TRUE;
}

static bool count_ones(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] = (uint64_t)__builtin_popcountll(input(in, bits, 0));
    return true;
}

static bool reverse(const struct sass_instruction *in, struct operand_bits *bits)
{
    for (unsigned i = 0; i < 32; i++)
        bits->outputs[0] |= (bits->inputs[0] >> i & 1) << (31 - i);
    return true;
}

void arithmetic_combine(const struct sass_instruction *in, bool result, struct operand_bits *bits)
{
    const bool other = holds(in, bits, 2);
    for (size_t i = 0; i < 2; i++, result = !result)
        bits->outputs[i] = in->combination == MOD_OR    ? result || other
                           : in->combination == MOD_XOR ? result != other
                                                        : result && other;
}

/* From MOD_F to MOD_GE, a comparison's number has a bit for less, for equal and for greater. */
static bool compare(const struct sass_instruction *in, struct operand_bits *bits)
{
    const uint64_t a = typed_input(in, bits, 0), b = typed_input(in, bits, 1);
    const unsigned accepted = in->comparison == MOD_T ? 7 : in->comparison - MOD_F;
    const unsigned outcome = a == b ? 2 : is_less(in, a, b) ? 1 : 4;
    const bool by_low_words = a == b && sass_has(in, MOD_EX);
    arithmetic_combine(in, by_low_words ? holds(in, bits, 3) : accepted & outcome, bits);
    return true;
}

static bool select_input(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] = input(in, bits, holds(in, bits, 2) ? 0 : 1);
    return true;
}

static bool move(const struct sass_instruction *in, struct operand_bits *bits)
{
    bits->outputs[0] = bits->inputs[in->operation == OP_HFMA2 ? 2 : 0];
    return true;
}

static bool (*const operations[OP_COUNT])(const struct sass_instruction *,
                                          struct operand_bits *) = {
    [OP_MOV] = move,           [OP_HFMA2] = move,          [OP_LEPC] = move,
    [OP_SEL] = select_input,   [OP_PRMT] = permute,        [OP_IADD3] = add,
    [OP_IADD] = add,           [OP_IMAD] = multiply,       [OP_IMAD_WIDE] = multiply,
    [OP_IMAD_HI] = multiply,   [OP_LEA] = shift_and_add,   [OP_LOP3] = logic,
    [OP_SHF] = funnel_shift,   [OP_SGXT] = extend,         [OP_BMSK] = make_mask,
    [OP_IABS] = absolute,      [OP_IMNMX] = extreme,       [OP_IMNMX3] = extreme,
    [OP_VIADDMNMX] = extreme,  [OP_FLO] = find_top_one,    [OP_POPC] = count_ones,
    [OP_BREV] = reverse,       [OP_ISETP] = compare,       [OP_PLOP3] = predicate_logic,
    [OP_FADD] = reals_compute, [OP_FMUL] = reals_compute,  [OP_FFMA] = reals_compute,
    [OP_FSEL] = reals_compute, [OP_FMNMX] = reals_compute, [OP_FSETP] = reals_compute,
    [OP_FRND] = reals_compute, [OP_MUFU] = reals_compute,  [OP_I2F] = reals_compute,
    [OP_F2I] = reals_compute,  [OP_F2F] = reals_compute,
};

static bool is_packed(enum sass_modifier type)
{
    return type >= MOD_U16x2 && type <= MOD_F32x4;
}

bool arithmetic_covers(const struct sass_instruction *in)
{
    return operations[in->operation] && (in->operation == OP_HFMA2 || !is_packed(in->type));
}

bool arithmetic_is_real(const struct sass_instruction *in)
{
    return operations[in->operation] == reals_compute;
}

bool arithmetic_compute(const struct sass_instruction *in, struct operand_bits *bits)
{
    memset(bits->outputs, 0, sizeof bits->outputs);
    const bool sure = operations[in->operation](in, bits);
    bits->outputs[0] &= low_bits(width_of(&in->outputs[0]));
    return sure;
}
