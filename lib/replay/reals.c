/*
 * Floating-point arithmetic on 32 and 64 bits, as far as indexes and checks need it. For example, a
 * kernel turns a coordinate into a cell number, and a GPU divides integers through a reciprocal.
 * The host's arithmetic is used where it rounds as the GPU does, and other results are left
 * unknown.
 */
#include "replay/arithmetic.h"

#include <math.h>

static bool is_double(const struct sass_operand *operand)
{
    return operand->words == 2;
}

static double input(const struct sass_instruction *in, const struct operand_bits *bits,
                    size_t number)
{
    const struct sass_operand *operand = &in->inputs[number];
    const uint32_t word = (uint32_t)bits->inputs[number];
    float single;
    double value;
    memcpy(&single, &word, sizeof single);
    memcpy(&value, &bits->inputs[number], sizeof value);
    if (sass_has(in, MOD_FTZ) && fpclassify(single) == FP_SUBNORMAL)
        single = copysignf(0, single);
    value = is_double(operand) ? value : single;
    value = operand->absolute ? fabs(value) : value;
    return operand->negated ? -value : value;
}

/*
 * Sets the result. A NaN or a subnormal counts as unknown: machines differ in the bits of a NaN,
 * and instructions differ in whether they flush to zero.
 */
static bool give(const struct sass_instruction *in, struct operand_bits *bits, double value)
{
    if (is_double(&in->outputs[0])) {
        memcpy(&bits->outputs[0], &value, sizeof value);
        return !isnan(value) && fpclassify(value) != FP_SUBNORMAL;
    }
    const float single = (float)value;
    uint32_t word;
    memcpy(&word, &single, sizeof word);
    bits->outputs[0] = word;
    return !isnan(single) && fpclassify(single) != FP_SUBNORMAL;
}

static bool is_plain(const struct sass_instruction *in)
{
    static const enum sass_modifier others[] = {MOD_SAT, MOD_FMZ, MOD_D2, MOD_D4,
                                                MOD_D8,  MOD_M2,  MOD_M4, MOD_M8};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (sass_has(in, others[i]))
            return false;
    return true;
}

static bool rounds_to_nearest(const struct sass_instruction *in)
{
    return !sass_has(in, MOD_RM) && !sass_has(in, MOD_RP) && !sass_has(in, MOD_RZ);
}

/* A long double holds any 64-bit integer exactly, and any product of two floats. */
static bool give_rounded(const struct sass_instruction *in, struct operand_bits *bits,
                         long double exact)
{
    const bool wide = is_double(&in->outputs[0]);
    const double nearest = wide ? (double)exact : (float)exact;
    const bool down = in->rounding == MOD_RM || (in->rounding == MOD_RZ && exact > 0);
    const bool up = in->rounding == MOD_RP || (in->rounding == MOD_RZ && exact < 0);
    if (!(down && nearest > exact) && !(up && nearest < exact))
        return give(in, bits, nearest);
    const float toward = up ? INFINITY : -INFINITY;
    return give(in, bits, wide ? nextafter(nearest, toward) : nextafterf((float)nearest, toward));
}

static bool is_half(enum sass_modifier type)
{
    return type == MOD_F16 || type == MOD_BF16;
}

static unsigned integer_width(enum sass_modifier type)
{
    return type == MOD_U8 || type == MOD_S8     ? 8
           : type == MOD_U16 || type == MOD_S16 ? 16
           : type == MOD_U64 || type == MOD_S64 ? 64
                                                : 32;
}

static double to_whole(double value, enum sass_modifier rounding)
{
    return rounding == MOD_RM   ? floor(value)
           : rounding == MOD_RP ? ceil(value)
           : rounding == MOD_RZ ? trunc(value)
                                : nearbyint(value);
}

static bool from_integer(const struct sass_instruction *in, struct operand_bits *bits)
{
    const unsigned width = integer_width(in->source_type);
    const __int128 exact = type_has_sign(in->source_type)
                               ? (__int128)sign_extend(bits->inputs[0], width)
                               : (__int128)(bits->inputs[0] & UINT64_MAX >> (64 - width));
    return give_rounded(in, bits, (long double)exact) && !is_half(in->type) &&
           in->inputs[0].part == MOD_NONE;
}

static bool to_integer(const struct sass_instruction *in, struct operand_bits *bits)
{
    const bool has_sign = type_has_sign(in->type);
    const __int128 end = (__int128)1 << (integer_width(in->type) - has_sign);
    const __int128 least = has_sign ? -end : 0;
    const double value = to_whole(input(in, bits, 0), in->rounding);
    if (isnan(value) || is_half(in->source_type) || integer_width(in->type) < 32)
        return false;
    bits->outputs[0] = (uint64_t)(value >= (double)end     ? end - 1
                                  : value <= (double)least ? least
                                                           : (__int128)value);
    return true;
}

/* A comparison's number has a bit for less, for equal, for greater and for unordered. */
static bool compare(const struct sass_instruction *in, struct operand_bits *bits)
{
    const double a = input(in, bits, 0), b = input(in, bits, 1);
    const unsigned outcome = isunordered(a, b) ? 8 : a < b ? 1 : a > b ? 4 : 2;
    arithmetic_combine(in, (in->comparison - MOD_F) & outcome, bits);
    return true;
}

static bool multiply(const struct sass_instruction *in, struct operand_bits *bits)
{
    const double a = input(in, bits, 0), b = input(in, bits, 1), c = input(in, bits, 2);
    const bool wide = is_double(&in->outputs[0]);
    if (in->operation == OP_FMUL && !wide)
        return give_rounded(in, bits, (long double)a * b);
    const double result = in->operation == OP_FMUL ? a * b
                          : wide                   ? fma(a, b, c)
                                                   : fmaf((float)a, (float)b, (float)c);
    return give(in, bits, result) && rounds_to_nearest(in);
}

/*
 * Double rounding is harmless here: a sum or a quotient of floats is the same if it is rounded to a
 * double first.
 */
bool reals_compute(const struct sass_instruction *in, struct operand_bits *bits)
{
    const double a = input(in, bits, 0), b = input(in, bits, 1);
    const bool first = (bits->inputs[2] != 0) != in->inputs[2].inverted;
    switch (in->operation) {
    case OP_FADD:
        return give(in, bits, a + b) && is_plain(in) && rounds_to_nearest(in);
    case OP_FMUL:
    case OP_FFMA:
        return multiply(in, bits) && is_plain(in);
    case OP_FSEL:
        return give(in, bits, first ? a : b);
    case OP_FMNMX:
        return give(in, bits, (a < b) == first ? a : b) && islessgreater(a, b);
    case OP_FSETP:
        return compare(in, bits);
    case OP_FRND:
        return give(in, bits, to_whole(a, in->rounding));
    case OP_MUFU:
        return give(in, bits, 1 / a) && sass_has(in, MOD_RCP);
    case OP_F2F:
        return give_rounded(in, bits, a);
    case OP_I2F:
        return from_integer(in, bits);
    default:
        return to_integer(in, bits);
    }
}
