#include "analysis/cause/likeness.h"

#include "analysis/cause/thresholds.h"

#include <math.h>

static const char *limit_name(int64_t value, unsigned size)
{
    return value == INT32_MAX                 ? "INT_MAX"
           : value == INT32_MIN               ? "INT_MIN"
           : value == INT64_MAX               ? "INT64_MAX"
           : value == INT64_MIN               ? "INT64_MIN"
           : value == UINT32_MAX && size == 8 ? "UINT_MAX"
                                              : NULL;
}

/*
 * Whether the bits are one byte repeated, as memset leaves, or a marker that debuggers and
 * allocators write.
 */
static bool is_fill(uint64_t bits, unsigned size)
{
    static const uint32_t marks[] = {0xdeadbeef, 0xdeadc0de, 0xbaadf00d, 0xcafebabe, 0xfeeefeee};
    const uint32_t word = (uint32_t)bits;
    bool known = word && word == (word & 0xff) * UINT32_C(0x01010101);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        known |= word == marks[i];
    return known && (size == 4 || bits >> 32 == word);
}

static double float_of(uint64_t bits)
{
    const uint32_t word = (uint32_t)bits;
    float real;
    memcpy(&real, &word, sizeof real);
    return (double)real;
}

static double double_of(uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static bool is_usual_real(double real)
{
    return fabs(real) >= 1.0 / (1 << USUAL_EXPONENT) && fabs(real) <= 1 << USUAL_EXPONENT;
}

/* A power of two or a multiple of a million is more likely to be an integer than a float's bits. */
static bool is_round(int64_t value)
{
    return value % 1000000 == 0 ||
           __builtin_popcountll(value < 0 ? -(uint64_t)value : (uint64_t)value) == 1;
}

static bool is_float(uint64_t bits)
{
    const uint32_t quiet_nan = 0x7fc00000, infinity = 0x7f800000, unsigned_bits = bits & INT32_MAX;
    return is_usual_real(float_of(bits)) || unsigned_bits == quiet_nan || unsigned_bits == infinity;
}

static bool is_two_floats(uint64_t bits)
{
    return is_float(bits) && is_float(bits >> 32);
}

enum likeness likeness_of(int64_t value, unsigned size)
{
    const uint64_t bits = (uint64_t)value;
    if (value == -1)
        return LIKE_PADDING;
    if (size < 4)
        return LIKE_NOTHING;
    if (limit_name(value, size))
        return LIKE_LIMIT;
    if (is_fill(bits, size))
        return LIKE_FILL;
    const bool real =
        size == 4 ? is_float(bits) : is_two_floats(bits) || is_usual_real(double_of(bits));
    return real && !is_round(value) ? LIKE_FLOAT : LIKE_NOTHING;
}

const char *likeness_name(enum likeness likeness)
{
    static const char *const names[] = {NULL, "padding", "limit", "fill", "float"};
    return names[likeness];
}

struct short_text likeness_describe(int64_t value, unsigned size)
{
    const uint64_t bits = size == 4 ? (uint32_t)value : (uint64_t)value;
    switch (likeness_of(value, size)) {
    case LIKE_PADDING:
        return short_printf("padding");
    case LIKE_LIMIT:
        return short_printf("%s", limit_name(value, size));
    case LIKE_FILL:
        return short_printf("0x%" PRIx64 ", a fill pattern", bits);
    case LIKE_FLOAT:
        if (size == 4)
            return short_printf("the bits of the float %g", float_of(bits));
        return is_two_floats(bits) ? short_printf("the bits of the floats %g and %g",
                                                  float_of(bits), float_of(bits >> 32))
                                   : short_printf("the bits of the double %g", double_of(bits));
    default:
        return (struct short_text){0};
    }
}
