#include "base/element.h"

#include "base/bytes.h"

#include <math.h>

const struct element_type element_x8 = {"x8", ELEMENT_HEX, 1, 0, false};
const struct element_type element_x32 = {"x32", ELEMENT_HEX, 4, 0, false};
const struct element_type element_x64 = {"x64", ELEMENT_HEX, 8, 0, false};
const struct element_type element_bf16 = {"bf16", ELEMENT_REAL, 2, BF16_FRACTION_BITS, false};
const struct element_type element_f32 = {"f32", ELEMENT_REAL, 4, F32_FRACTION_BITS, false};

static const struct element_type other_types[] = {
    {"u8", ELEMENT_UNSIGNED, 1, 0, false},  {"u16", ELEMENT_UNSIGNED, 2, 0, false},
    {"u32", ELEMENT_UNSIGNED, 4, 0, false}, {"u64", ELEMENT_UNSIGNED, 8, 0, false},
    {"i8", ELEMENT_SIGNED, 1, 0, false},    {"i16", ELEMENT_SIGNED, 2, 0, false},
    {"i32", ELEMENT_SIGNED, 4, 0, false},   {"i64", ELEMENT_SIGNED, 8, 0, false},
    {"x16", ELEMENT_HEX, 2, 0, false},      {"f16", ELEMENT_REAL, 2, 10, false},
    {"f64", ELEMENT_REAL, 8, 52, false},    {"e4m3", ELEMENT_REAL, 1, 3, true},
    {"e5m2", ELEMENT_REAL, 1, 2, false},
};

const struct element_type *element_type_named(const char *name)
{
    static const struct element_type *const named[] = {&element_x8, &element_x32, &element_x64,
                                                       &element_bf16, &element_f32};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strcmp(name, named[i]->name) == 0)
            return named[i];
    for (size_t i = 0; i < COUNT_OF(other_types); i++)
        if (strcmp(name, other_types[i].name) == 0)
            return &other_types[i];
    return NULL;
}

struct error *element_type_parse(const char *name, const struct element_type **type)
{
    *type = element_type_named(name);
    return *type ? NULL
                 : error_new(ERROR_USAGE,
                             "unknown type '%s'; use u8 to u64, i8 to i64, x8 to x64, f16, bf16, "
                             "f32, f64, e4m3 or e5m2",
                             name);
}

uint32_t element_widen(const struct element_type *type, uint64_t bits)
{
    const unsigned width = 8U * type->size, shift = F32_FRACTION_BITS - type->fraction_bits;
    const uint32_t one = UINT32_C(1) << type->fraction_bits;
    const uint32_t top = (UINT32_C(1) << (width - 1 - type->fraction_bits)) - 1;
    if (top / 2 == F32_BIAS)
        return (uint32_t)bits << shift;

    const uint32_t sign = (uint32_t)(bits >> (width - 1)) << 31;
    const uint32_t exponent = (uint32_t)(bits >> type->fraction_bits) & top;
    uint32_t fraction = (uint32_t)bits & (one - 1);
    if (exponent == top && !type->no_infinity)
        return sign | F32_INFINITY | fraction << shift;
    if (exponent == top && fraction == one - 1)
        return sign | F32_QUIET_NAN;
    if (!exponent && !fraction)
        return sign;
    uint32_t rebiased = F32_BIAS - top / 2 + (exponent ?: 1);
    /* What is subnormal in the narrow type is normal in f32. */
    for (; !exponent && fraction < one; fraction <<= 1)
        rebiased--;
    return sign | rebiased << F32_FRACTION_BITS | (fraction & (one - 1)) << shift;
}

double element_value(const struct element_type *type, uint64_t bits)
{
    if (type->class == ELEMENT_SIGNED)
        return (double)sign_extend(bits, (size_t)8 * type->size);
    if (type->class != ELEMENT_REAL)
        return (double)bits;
    if (type->size == sizeof(double)) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    const uint32_t single = element_widen(type, bits);
    float value;
    memcpy(&value, &single, sizeof value);
    return value;
}

/* Maps a signed or unsigned integer to an unsigned integer, preserving order and differences. */
static uint64_t integer_rank(const struct element_type *type, uint64_t bits)
{
    return type->class == ELEMENT_SIGNED ? bits ^ UINT64_C(1) << (8 * type->size - 1) : bits;
}

double element_distance(const struct element_type *type, uint64_t a, uint64_t b)
{
    if (type->class == ELEMENT_REAL)
        return fabs(element_value(type, a) - element_value(type, b));
    const uint64_t left = integer_rank(type, a), right = integer_rank(type, b);
    return (double)(max_u64(left, right) - min_u64(left, right));
}

bool element_less(const struct element_type *type, uint64_t a, uint64_t b)
{
    return type->class == ELEMENT_REAL ? element_value(type, a) < element_value(type, b)
                                       : integer_rank(type, a) < integer_rank(type, b);
}
