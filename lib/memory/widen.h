/*
 * Widens a batch of elements to 32 or 64 bits each, in loops that vectorise, so that later code
 * handles only four types. Floating-point values become f32 or f64, exactly. Integers keep their
 * value.
 */
#pragma once

#include "memory/vectorise.h"

#include "base/bytes.h"
#include "base/element.h"

#define WIDE_BATCH 256

union wide_batch {
    uint32_t bits32[WIDE_BATCH];
    uint64_t bits64[WIDE_BATCH];
};

#define DEFINE_REAL_BITS(width, real)                             \
    ALWAYS_INLINE real real_of_bits##width(uint##width##_t bits)  \
    {                                                             \
        real value;                                               \
        memcpy(&value, &bits, sizeof value);                      \
        return value;                                             \
    }                                                             \
    ALWAYS_INLINE uint##width##_t bits_of_real##width(real value) \
    {                                                             \
        uint##width##_t bits;                                     \
        memcpy(&bits, &value, sizeof bits);                       \
        return bits;                                              \
    }

DEFINE_REAL_BITS(32, float)
DEFINE_REAL_BITS(64, double)

/*
 * A branch-free `?:`. Compilers turn `?:` into a branch if one side needs floating-point
 * arithmetic, and then do not vectorise.
 */
ALWAYS_INLINE uint32_t choose(bool condition, uint32_t if_true, uint32_t if_false)
{
    const uint32_t mask = -(uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

/* element_widen without branches, for the types that have fewer exponent bits than f32. */
ALWAYS_INLINE uint32_t widen_small_real(uint32_t bits, unsigned width, unsigned fraction_bits,
                                        bool no_infinity)
{
    const uint32_t top = (UINT32_C(1) << (width - 1 - fraction_bits)) - 1;
    const uint32_t rebias = F32_BIAS - top / 2, all_ones = (UINT32_C(1) << (width - 1)) - 1;
    const float smallest = real_of_bits32((rebias + 1 - fraction_bits) << F32_FRACTION_BITS);
    const uint32_t magnitude = bits & all_ones, exponent = magnitude >> fraction_bits;
    const uint32_t shifted = magnitude << (F32_FRACTION_BITS - fraction_bits);
    const uint32_t finite =
        choose(exponent == 0, bits_of_real32((float)(int32_t)magnitude * smallest),
               shifted + (rebias << F32_FRACTION_BITS));
    const uint32_t wide = no_infinity ? choose(magnitude == all_ones, F32_QUIET_NAN, finite)
                                      : choose(exponent == top, F32_INFINITY | shifted, finite);
    return bits >> (width - 1) << 31 | wide;
}

ALWAYS_INLINE void widen_narrow_reals(const struct element_type *type, const uint8_t *restrict data,
                                      size_t count, uint32_t *restrict wide)
{
    const unsigned fraction_bits = type->fraction_bits;
    if (type->size == 1 && type->no_infinity)
        for (size_t i = 0; i < count; i++)
            wide[i] = widen_small_real(data[i], 8, fraction_bits, true);
    else if (type->size == 1)
        for (size_t i = 0; i < count; i++)
            wide[i] = widen_small_real(data[i], 8, fraction_bits, false);
    else if (fraction_bits == BF16_FRACTION_BITS)
        for (size_t i = 0; i < count; i++)
            wide[i] = (uint32_t)load_u16(data + 2 * i) << 16;
    else
        for (size_t i = 0; i < count; i++)
            wide[i] = widen_small_real(load_u16(data + 2 * i), 16, fraction_bits, false);
}

ALWAYS_INLINE void widen_narrow_integers(const struct element_type *type,
                                         const uint8_t *restrict data, size_t count,
                                         uint32_t *restrict wide)
{
    const uint32_t sign = type->class == ELEMENT_SIGNED ? UINT32_C(1) << (8 * type->size - 1) : 0;
    if (type->size == 1)
        for (size_t i = 0; i < count; i++)
            wide[i] = (data[i] ^ sign) - sign;
    else
        for (size_t i = 0; i < count; i++)
            wide[i] = (load_u16(data + 2 * i) ^ sign) - sign;
}

/* Widens up to WIDE_BATCH elements that lie side by side. Those of 8 bytes go to `bits64`. */
ALWAYS_INLINE void widen(const struct element_type *type, const uint8_t *restrict data,
                         size_t count, union wide_batch *restrict wide)
{
    if (type->size == 8)
        for (size_t i = 0; i < count; i++)
            wide->bits64[i] = load_u64(data + 8 * i);
    else if (type->size == 4)
        for (size_t i = 0; i < count; i++)
            wide->bits32[i] = load_u32(data + 4 * i);
    else if (type->class == ELEMENT_REAL)
        widen_narrow_reals(type, data, count, wide->bits32);
    else
        widen_narrow_integers(type, data, count, wide->bits32);
}
