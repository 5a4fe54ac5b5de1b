#include "memory/vectorise.h"

#include "memory/changes.h"

#include "memory/widen.h"

#include <math.h>

/*
 * The loops below have no branches: each condition is a mask, -1 or 0, so subtracting it adds one
 * to a count. With the sign bit cleared, floats are ordered as their bits are, with NaNs above
 * infinity. We compare those bits because compilers vectorise a maximum of integers, but not of
 * floats.
 */
#define DEFINE_COMPARE_REALS(width, real, mask)                                                  \
    ALWAYS_INLINE struct changes compare_reals##width(const uint##width##_t *a,                  \
                                                      const uint##width##_t *b, size_t count,    \
                                                      struct tolerance tolerance, bool tolerant) \
    {                                                                                            \
        const mask infinity = (mask)bits_of_real##width(INFINITY);                               \
        const real relative = (real)tolerance.relative, absolute = (real)tolerance.absolute;     \
        mask changed = 0, finite = 0, nans = 0, infinities = 0, largest = 0;                     \
        for (size_t i = 0; i < count; i++) {                                                     \
            const mask size_a = (mask)a[i] & INT##width##_MAX,                                   \
                       size_b = (mask)b[i] & INT##width##_MAX;                                   \
            const real difference = real_of_bits##width(a[i]) - real_of_bits##width(b[i]);       \
            const mask distance = (mask)bits_of_real##width(difference) & INT##width##_MAX;      \
            const real allowed =                                                                 \
                absolute + relative * real_of_bits##width((uint##width##_t)size_b);              \
            const mask nan_a = -(mask)(size_a > infinity), nan_b = -(mask)(size_b > infinity);   \
            const mask both_finite = -(mask)(size_a < infinity) & -(mask)(size_b < infinity);    \
            const mask close =                                                                   \
                (both_finite & -(mask)(distance <= (mask)bits_of_real##width(allowed))) |        \
                (nan_a & nan_b);                                                                 \
            const mask differs = -(mask)(a[i] != b[i]) & ~(tolerant ? close : 0);                \
            const mask measured = distance & differs & both_finite;                              \
            changed -= differs;                                                                  \
            finite -= differs & both_finite;                                                     \
            nans -= nan_b & ~nan_a;                                                              \
            infinities -= -(mask)(size_b == infinity) & -(mask)(size_a != infinity);             \
            largest = measured > largest ? measured : largest;                                   \
        }                                                                                        \
        return (struct changes){                                                                 \
            .changed = (uint64_t)changed,                                                        \
            .finite = (uint64_t)finite,                                                          \
            .largest = real_of_bits##width((uint##width##_t)largest),                            \
            .new_nans = (uint64_t)nans,                                                          \
            .new_infinities = (uint64_t)infinities,                                              \
        };                                                                                       \
    }

DEFINE_COMPARE_REALS(32, float, int32_t)
DEFINE_COMPARE_REALS(64, double, int64_t)

/*
 * AVX2 cannot convert a 64-bit integer to a double, so each 32-bit half is put into the mantissa of
 * 2^52, which is then subtracted.
 */
ALWAYS_INLINE double unsigned_to_real(uint64_t value)
{
    const uint64_t bits = bits_of_real64(0x1p52);
    const double high = real_of_bits64(bits | value >> 32) - 0x1p52;
    return high * 0x1p32 + (real_of_bits64(bits | (value & UINT32_MAX)) - 0x1p52);
}

/* With the sign bit flipped, signed integers have the order and spacing of unsigned ones. */
#define DEFINE_COMPARE_INTEGERS(width, word)                                                    \
    ALWAYS_INLINE word distance##width(word a, word b)                                          \
    {                                                                                           \
        return a > b ? a - b : b - a;                                                           \
    }                                                                                           \
    ALWAYS_INLINE struct changes compare_integers##width(                                       \
        const word *a, const word *b, size_t count, bool is_signed, struct tolerance tolerance, \
        bool tolerant)                                                                          \
    {                                                                                           \
        const word zero = (word)is_signed << (width - 1);                                       \
        word changed = 0, largest = 0;                                                          \
        for (size_t i = 0; i < count; i++) {                                                    \
            const word distance = distance##width(a[i] ^ zero, b[i] ^ zero);                    \
            const double size = unsigned_to_real(distance##width(b[i] ^ zero, zero));           \
            const double allowed = tolerance.absolute + tolerance.relative * size;              \
            const word differs =                                                                \
                -(word)(tolerant ? unsigned_to_real(distance) > allowed : distance != 0);       \
            const word measured = distance & differs;                                           \
            changed -= differs;                                                                 \
            largest = measured > largest ? measured : largest;                                  \
        }                                                                                       \
        return (struct changes){                                                                \
            .changed = changed, .finite = changed, .largest = (double)largest};                 \
    }

DEFINE_COMPARE_INTEGERS(32, uint32_t)
DEFINE_COMPARE_INTEGERS(64, uint64_t)

/* Up to WIDE_BATCH elements of each side, which lie side by side. */
struct batch {
    const struct element_type *type;
    struct tolerance tolerance;
    const uint8_t *a, *b;
    size_t count;
};

/* `tolerant` is a constant, so that the loops without a tolerance do not compute one. */
ALWAYS_INLINE struct changes compare_wide(const struct batch *batch, const union wide_batch *a,
                                          const union wide_batch *b, bool tolerant)
{
    const struct element_type *type = batch->type;
    const struct tolerance tolerance = batch->tolerance;
    const size_t count = batch->count;
    const bool is_signed = type->class == ELEMENT_SIGNED;
    if (type->class == ELEMENT_REAL)
        return type->size == 8 ? compare_reals64(a->bits64, b->bits64, count, tolerance, tolerant)
                               : compare_reals32(a->bits32, b->bits32, count, tolerance, tolerant);
    return type->size == 8
               ? compare_integers64(a->bits64, b->bits64, count, is_signed, tolerance, tolerant)
               : compare_integers32(a->bits32, b->bits32, count, is_signed, tolerance, tolerant);
}

/* Sets all of `found` but `compared` and `first`. */
ALWAYS_INLINE void widen_and_compare(const struct batch *batch, struct changes *found)
{
    union wide_batch a, b;
    widen(batch->type, batch->a, batch->count, &a);
    widen(batch->type, batch->b, batch->count, &b);
    *found = batch->tolerance.given && batch->type->class != ELEMENT_HEX
                 ? compare_wide(batch, &a, &b, true)
                 : compare_wide(batch, &a, &b, false);
}

DEFINE_VECTORISED(compare_batch, widen_and_compare,
                  (const struct batch *batch, struct changes *found), (batch, found))

bool element_changed(const struct element_type *type, struct tolerance tolerance, uint64_t a,
                     uint64_t b)
{
    if (a == b || !tolerance.given)
        return a != b;
    uint8_t left[8], right[8];
    struct changes found;
    store_u64(left, a);
    store_u64(right, b);
    compare_batch(&(struct batch){type, tolerance, left, right, 1}, &found);
    return found.changed;
}

static uint64_t element_at(const struct batch *batch, const uint8_t *side, size_t index)
{
    return load_uint(side + index * batch->type->size, batch->type->size);
}

/* The batch has a changed element. */
static size_t first_change(const struct batch *batch)
{
    size_t i = 0;
    while (i + 1 < batch->count &&
           !element_changed(batch->type, batch->tolerance, element_at(batch, batch->a, i),
                            element_at(batch, batch->b, i)))
        i++;
    return i;
}

/* Computes the largest difference again in f64, for a batch in which it overflowed f32. */
static double largest_in_f64(const struct batch *batch)
{
    double largest = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const uint64_t a = element_at(batch, batch->a, i), b = element_at(batch, batch->b, i);
        const double distance = element_distance(batch->type, a, b);
        if (isfinite(distance) && distance > largest &&
            element_changed(batch->type, batch->tolerance, a, b))
            largest = distance;
    }
    return largest;
}

/* Copies the elements to `spare` unless they lie side by side already. */
static const uint8_t *gather(struct elements from, size_t size, size_t start, size_t count,
                             uint8_t *spare)
{
    const uint8_t *first = from.first + (ptrdiff_t)start * from.stride;
    if (from.stride == (ptrdiff_t)size)
        return first;
    for (size_t i = 0; i < count; i++)
        memcpy(spare + i * size, first + (ptrdiff_t)i * from.stride, size);
    return spare;
}

void changes_add(struct changes *changes, const struct element_type *type,
                 struct tolerance tolerance, struct elements a, struct elements b, size_t count)
{
    uint8_t spare_a[sizeof(union wide_batch)], spare_b[sizeof(union wide_batch)];
    for (size_t start = 0; start < count; start += WIDE_BATCH) {
        struct batch batch = {type, tolerance, .count = min_u64(WIDE_BATCH, count - start)};
        batch.a = gather(a, type->size, start, batch.count, spare_a);
        batch.b = gather(b, type->size, start, batch.count, spare_b);
        struct changes found = {0};
        if (memcmp(batch.a, batch.b, batch.count * type->size) != 0)
            compare_batch(&batch, &found);
        found.compared = batch.count;
        if (found.changed && !changes->changed)
            found.first = first_change(&batch);
        if (isinf(found.largest) && type->size < sizeof(double))
            found.largest = largest_in_f64(&batch);
        changes_merge(changes, &found);
    }
}

void changes_merge(struct changes *changes, const struct changes *next)
{
    if (next->changed && !changes->changed)
        changes->first = changes->compared + next->first;
    changes->compared += next->compared;
    changes->changed += next->changed;
    changes->finite += next->finite;
    changes->largest = next->largest > changes->largest ? next->largest : changes->largest;
    changes->new_nans += next->new_nans;
    changes->new_infinities += next->new_infinities;
}
