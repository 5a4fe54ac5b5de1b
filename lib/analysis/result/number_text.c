#include "analysis/result/number_text.h"

#include "analysis/result/param_uses.h"
#include "base/element.h"

#include <math.h>

/* The bits of a smaller integer would be a float below 1e-19, which is unlikely. */
#define LARGEST_LIKELY_INT32 (1 << 29)
#define LARGEST_LIKELY_INT64 (INT64_C(1) << 44)

/* Doubles that people write have few digits. A pair of floats, read as one, has many. */
#define LONGEST_LIKELY_DOUBLE 12

/*
 * Always writes a decimal point or an exponent, so that the number is not mistaken for an integer.
 */
static struct short_text spell_real(double value, bool single)
{
    const struct short_text real = format_real(value, single);
    return strpbrk(real.text, ".en") ? real : short_printf("%s.0", real.text);
}

struct short_text number_by_type(struct scalar type, struct bytes bytes)
{
    const struct element_type *element = element_type_named(type.name);
    const uint64_t bits = load_uint(bytes.data, bytes.size);
    if (element->class == ELEMENT_REAL)
        return spell_real(element_value(element, bits), element->size < sizeof(double));
    return element->class == ELEMENT_SIGNED
               ? short_printf("%" PRId64, sign_extend(bits, 8 * bytes.size))
               : short_printf("%" PRIu64, bits);
}

static double real_of(uint64_t bits, bool single)
{
    return element_value(single ? &element_f32 : element_type_named("f64"), bits);
}

static bool seems_real(uint64_t bits, bool single)
{
    const double real = real_of(bits, single);
    return isinf(real) ||
           (fabs(real) >= 1e-15 && fabs(real) <= 1e15 &&
            (single || strlen(spell_real(real, false).text) <= LONGEST_LIKELY_DOUBLE));
}

struct short_text number_by_guess(struct bytes bytes, unsigned use)
{
    const bool single = bytes.size <= sizeof(float);
    const uint64_t bits = load_uint(bytes.data, bytes.size);
    const int64_t integer = single ? sign_extend(bits, 32) : (int64_t)bits;
    const int64_t largest = single ? LARGEST_LIKELY_INT32 : LARGEST_LIKELY_INT64;
    if (bytes.size % sizeof(float) == 0 &&
        (use & ~(unsigned)USE_READ) == (single ? USE_FLOAT : USE_DOUBLE))
        return spell_real(real_of(bits, single), single);
    if (use & USE_INTEGER ||
        (integer >= -largest && integer <= largest && !isinf(real_of(bits, single))))
        return short_printf("%" PRId64, integer);
    return seems_real(bits, single) ? spell_real(real_of(bits, single), single)
                                    : short_printf("0x%0*" PRIx64, 2 * (int)bytes.size, bits);
}

bool word_seems_one_number(uint64_t word)
{
    return min_u64(word, -word) <= LARGEST_LIKELY_INT32 || seems_real(word, false);
}
