#include "memory/vectorise.h"

#include "memory/stats.h"

#include "memory/widen.h"

#include <math.h>

/* A compiler may not reorder a floating-point sum, so keep this many partial sums to vectorise. */
#define SUMS 16

/*
 * Statistics of up to WIDE_BATCH elements. A key is a signed integer that sorts as its element
 * does.
 */
struct batch_stats {
    uint64_t zeros, nans, infinities;
    int64_t least_key, greatest_key; /* among the finite elements */
    long double sum;
};

/*
 * As in changes.c, each condition is a mask, -1 or 0, and real numbers are ordered by their bits.
 * What is not finite is replaced by zero, for the sum.
 */
#define DEFINE_TALLY_REALS(width, mask)                                                      \
    ALWAYS_INLINE struct batch_stats tally_reals##width(uint##width##_t *bits, size_t count) \
    {                                                                                        \
        const mask infinity = (mask)bits_of_real##width(INFINITY), top = INT##width##_MAX;   \
        mask zeros = 0, nans = 0, finites = 0, least = top, greatest = -top;                 \
        for (size_t i = 0; i < count; i++) {                                                 \
            const mask size = (mask)bits[i] & top, negative = -(mask)((mask)bits[i] < 0);    \
            const mask finite = -(mask)(size < infinity);                                    \
            const mask key = ((size ^ negative) - negative) & finite;                        \
            const mask low = key | (top & ~finite), high = key | (-top & ~finite);           \
            zeros -= -(mask)(size == 0);                                                     \
            nans -= -(mask)(size > infinity);                                                \
            finites -= finite;                                                               \
            least = low < least ? low : least;                                               \
            greatest = high > greatest ? high : greatest;                                    \
            bits[i] &= (uint##width##_t)finite;                                              \
        }                                                                                    \
        return (struct batch_stats){(uint64_t)zeros, (uint64_t)nans,                         \
                                    count - (uint64_t)(finites + nans), least, greatest};    \
    }                                                                                        \
    ALWAYS_INLINE double sum_reals##width(const uint##width##_t *bits, size_t count)         \
    {                                                                                        \
        double sums[SUMS] = {0}, sum = 0;                                                    \
        size_t at = 0;                                                                       \
        for (; at + SUMS <= count; at += SUMS)                                               \
            _Pragma("GCC unroll 4") for (size_t i = 0; i < SUMS; i++) sums[i] +=             \
                real_of_bits##width(bits[at + i]);                                           \
        for (; at < count; at++)                                                             \
            sum += real_of_bits##width(bits[at]);                                            \
        for (size_t i = 0; i < SUMS; i++)                                                    \
            sum += sums[i];                                                                  \
        return sum;                                                                          \
    }

DEFINE_TALLY_REALS(32, int32_t)
DEFINE_TALLY_REALS(64, int64_t)

/* The upper and lower halves of the integers are summed separately, so that no sum overflows. */
#define DEFINE_TALLY_INTEGERS(width, word, key_type)                                       \
    ALWAYS_INLINE struct batch_stats tally_integers##width(const word *bits, size_t count, \
                                                           bool is_signed)                 \
    {                                                                                      \
        const word sign = (word)1 << (width - 1), flip = is_signed ? 0 : sign;             \
        const word half = (word)1 << (width / 2);                                          \
        key_type least = INT##width##_MAX, greatest = INT##width##_MIN;                    \
        word zeros = 0, uppers = 0, lowers = 0;                                            \
        for (size_t i = 0; i < count; i++) {                                               \
            const key_type key = (key_type)(bits[i] ^ flip);                               \
            zeros += bits[i] == 0;                                                         \
            least = key < least ? key : least;                                             \
            greatest = key > greatest ? key : greatest;                                    \
            uppers += ((word)key ^ sign) / half;                                           \
            lowers += bits[i] % half;                                                      \
        }                                                                                  \
        const long double bias = is_signed ? (long double)count * half / 2 : 0;            \
        return (struct batch_stats){                                                       \
            zeros, 0, 0, least, greatest, (uppers - bias) * half + lowers};                \
    }

DEFINE_TALLY_INTEGERS(32, uint32_t, int32_t)
DEFINE_TALLY_INTEGERS(64, uint64_t, int64_t)

/* The fallback for a sum that overflows f64. */
static long double sum_slowly(const uint64_t *bits, size_t count)
{
    long double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += real_of_bits64(bits[i]);
    return sum;
}

ALWAYS_INLINE void widen_and_tally(const struct element_type *type, const uint8_t *data,
                                   size_t count, struct batch_stats *found)
{
    union wide_batch wide;
    widen(type, data, count, &wide);
    const bool is_signed = type->class == ELEMENT_SIGNED;
    if (type->class != ELEMENT_REAL) {
        *found = type->size == 8 ? tally_integers64(wide.bits64, count, is_signed)
                                 : tally_integers32(wide.bits32, count, is_signed);
    } else if (type->size < 8) {
        *found = tally_reals32(wide.bits32, count);
        found->sum = sum_reals32(wide.bits32, count);
    } else {
        *found = tally_reals64(wide.bits64, count);
        const double sum = sum_reals64(wide.bits64, count);
        found->sum = isfinite(sum) ? sum : sum_slowly(wide.bits64, count);
    }
}

DEFINE_VECTORISED(tally_batch, widen_and_tally,
                  (const struct element_type *type, const uint8_t *data, size_t count,
                   struct batch_stats *found),
                  (type, data, count, found))

static double value_at(const struct element_type *type, const uint8_t *data, uint64_t place)
{
    return element_value(type, load_uint(data + place * type->size, type->size));
}

/*
 * On entry, first_nan and first_infinity are the starts of the batches that hold those elements.
 * This advances each to the element itself.
 */
static void find_places(struct stats *stats, const uint8_t *data)
{
    while (stats->nans && !isnan(value_at(stats->type, data, stats->first_nan)))
        stats->first_nan++;
    while (stats->infinities && !isinf(value_at(stats->type, data, stats->first_infinity)))
        stats->first_infinity++;
}

/*
 * Returns the least or greatest finite element in the batch that starts at `*at`, and sets `*at` to
 * its first occurrence.
 */
static uint64_t find_extreme(const struct stats *stats, const uint8_t *data, bool greatest,
                             uint64_t *at)
{
    const struct element_type *type = stats->type;
    const uint64_t end = min_u64(*at + WIDE_BATCH, stats->count);
    uint64_t extreme = 0;
    bool any = false;
    for (uint64_t i = *at; i < end; i++) {
        const uint64_t bits = load_uint(data + i * type->size, type->size);
        if (!isfinite(element_value(type, bits)) ||
            (any && !element_less(type, greatest ? extreme : bits, greatest ? bits : extreme)))
            continue;
        extreme = bits;
        *at = i;
        any = true;
    }
    return extreme;
}

struct stats stats_of(const struct element_type *type, struct bytes elements)
{
    struct stats stats = {type, elements.size / type->size};
    int64_t least_key = INT64_MAX, greatest_key = INT64_MIN;
    for (uint64_t start = 0; start < stats.count; start += WIDE_BATCH) {
        struct batch_stats batch;
        tally_batch(type, elements.data + start * type->size,
                    min_u64(WIDE_BATCH, stats.count - start), &batch);
        stats.first_nan = stats.nans ? stats.first_nan : start;
        stats.first_infinity = stats.infinities ? stats.first_infinity : start;
        stats.min_at = batch.least_key < least_key ? start : stats.min_at;
        stats.max_at = batch.greatest_key > greatest_key ? start : stats.max_at;
        least_key = batch.least_key < least_key ? batch.least_key : least_key;
        greatest_key = batch.greatest_key > greatest_key ? batch.greatest_key : greatest_key;
        stats.zeros += batch.zeros;
        stats.nans += batch.nans;
        stats.infinities += batch.infinities;
        stats.sum += batch.sum;
    }
    stats.finite = stats.count - stats.nans - stats.infinities;
    find_places(&stats, elements.data);
    stats.min = find_extreme(&stats, elements.data, false, &stats.min_at);
    stats.max = find_extreme(&stats, elements.data, true, &stats.max_at);
    return stats;
}

void stats_merge(struct stats *stats, const struct stats *next)
{
    if (!stats->nans)
        stats->first_nan = stats->count + next->first_nan;
    if (!stats->infinities)
        stats->first_infinity = stats->count + next->first_infinity;
    if (next->finite && (!stats->finite || element_less(stats->type, next->min, stats->min))) {
        stats->min = next->min;
        stats->min_at = stats->count + next->min_at;
    }
    if (next->finite && (!stats->finite || element_less(stats->type, stats->max, next->max))) {
        stats->max = next->max;
        stats->max_at = stats->count + next->max_at;
    }
    stats->count += next->count;
    stats->zeros += next->zeros;
    stats->nans += next->nans;
    stats->infinities += next->infinities;
    stats->finite += next->finite;
    stats->sum += next->sum;
}

double stats_mean(const struct stats *stats)
{
    return (double)(stats->sum / stats->finite);
}
