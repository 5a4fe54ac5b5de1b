/*
 * The heuristic: neighbours in a floating-point array have similar exponents. The upper half of an
 * f32 is a bf16, so the upper halves of neighbouring words are similar in both f32 and bf16 data.
 * The lower halves are similar only in bf16 data. When f16 or 8-bit data is read as bf16, its
 * exponents lie at least eight times as far apart.
 */
#include "memory/vectorise.h"

#include "memory/guess.h"

#include "base/bytes.h"

#define WORDS (GUESS_BLOCK_SIZE / 4)

/* The exponents that computations usually produce. */
#define LOWEST_EXPONENT (F32_BIAS - 72)
#define HIGHEST_EXPONENT (F32_BIAS + 32)
#define TOP_EXPONENT 255

/* How far apart similar exponents may be. */
#define SIMILAR 6

/* With fewer similar neighbours than this, no guess is sure. */
#define FEWEST_SIMILAR 16

/*
 * Counts over the 32-bit words of a block. Here a "number" is a 16-bit half that, read as bf16, is
 * not zero, infinite or NaN.
 */
struct evidence {
    uint16_t upper_numbers, lower_numbers;
    uint16_t usual, negative;            /* upper numbers with a usual exponent; negative ones */
    uint16_t upper_similar;              /* upper numbers whose exponent is like the next word's */
    uint16_t lower_similar, lower_pairs; /* words with two similar numbers; with any two */
    uint16_t upper_odd_nans,
        lower_odd_nans;      /* NaNs that no arithmetic gives, such as the integer -1 */
    uint16_t small_integers; /* words whose upper half is zero and lower half is not */
    int16_t upper_highest, lower_highest; /* exponents of numbers */
};

/* Halves are handled as int16_t, because a SIMD vector holds twice as many of those as of int. */
ALWAYS_INLINE int16_t exponent_of(int16_t half)
{
    return (int16_t)(half >> BF16_FRACTION_BITS & TOP_EXPONENT);
}

/* These give masks, -1 or 0, which keep the loop below free of branches. */
ALWAYS_INLINE int16_t mask_of(bool condition)
{
    return (int16_t)-condition;
}

ALWAYS_INLINE int16_t is_number(int16_t half)
{
    return mask_of((half & INT16_MAX) != 0) & mask_of(exponent_of(half) != TOP_EXPONENT);
}

ALWAYS_INLINE int16_t is_odd_nan(int16_t half)
{
    return mask_of(exponent_of(half) == TOP_EXPONENT) & mask_of((half & 0x3f) != 0) &
           mask_of(half != INT16_MAX);
}

ALWAYS_INLINE int16_t is_within(int16_t value, int16_t low, int16_t high)
{
    return mask_of(value >= low) & mask_of(value <= high);
}

ALWAYS_INLINE int16_t are_similar(int16_t a, int16_t b)
{
    const int16_t apart = (int16_t)(exponent_of(a) - exponent_of(b));
    return is_number(a) & is_number(b) & is_within(apart, -SIMILAR, SIMILAR);
}

ALWAYS_INLINE void count(uint16_t *total, int16_t mask)
{
    *total = (uint16_t)(*total - (uint16_t)mask);
}

ALWAYS_INLINE int16_t higher_exponent(int16_t highest, int16_t half)
{
    const int16_t exponent = exponent_of(half) & is_number(half);
    return exponent > highest ? exponent : highest;
}

ALWAYS_INLINE void count_evidence(const uint8_t *block, struct evidence *evidence)
{
    int16_t upper[WORDS + 1], lower[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        lower[i] = (int16_t)load_u32(block + 4 * i);
        upper[i] = (int16_t)(load_u32(block + 4 * i) >> 16);
    }
    upper[WORDS] = 0;
    struct evidence seen = {0};
    for (size_t i = 0; i < WORDS; i++) {
        const int16_t high = upper[i], low = lower[i];
        count(&seen.upper_numbers, is_number(high));
        count(&seen.lower_numbers, is_number(low));
        count(&seen.usual, is_within(exponent_of(high), LOWEST_EXPONENT, HIGHEST_EXPONENT));
        count(&seen.negative, is_number(high) & mask_of(high < 0));
        count(&seen.upper_similar, are_similar(high, upper[i + 1]));
        count(&seen.lower_similar, are_similar(high, low));
        count(&seen.lower_pairs, is_number(high) & is_number(low));
        count(&seen.upper_odd_nans, is_odd_nan(high));
        count(&seen.lower_odd_nans, is_odd_nan(low));
        count(&seen.small_integers, mask_of(high == 0) & mask_of(low != 0));
        seen.upper_highest = higher_exponent(seen.upper_highest, high);
        seen.lower_highest = higher_exponent(seen.lower_highest, low);
    }
    *evidence = seen;
}

DEFINE_VECTORISED(find_evidence, count_evidence, (const uint8_t *block, struct evidence *evidence),
                  (block, evidence))

/* Zeros, NaNs and infinities alone do not tell a type. */
static bool is_neutral(const struct evidence *seen)
{
    return !seen->upper_numbers && !seen->lower_numbers && !seen->upper_odd_nans &&
           !seen->small_integers;
}

static bool is_surely_bf16(const struct evidence *seen)
{
    /* f16 values in a narrow range also look like bf16, but then they all have one sign. */
    const int positive = seen->upper_numbers - seen->negative;
    const bool both_signs =
        8 * seen->negative >= seen->upper_numbers && 8 * positive >= seen->upper_numbers;
    /* The last two tests catch a few f32 values at the end of a block of bf16. */
    return seen->lower_similar >= FEWEST_SIMILAR &&
           4 * seen->lower_similar >= 3 * seen->lower_pairs && both_signs &&
           !seen->lower_odd_nans && seen->lower_highest <= seen->upper_highest + SIMILAR;
}

static bool is_surely_f32(const struct evidence *seen)
{
    return seen->upper_similar >= FEWEST_SIMILAR &&
           3 * seen->lower_similar <= seen->upper_similar && !seen->small_integers;
}

static struct type_guess guess_from(const struct evidence *seen)
{
    const int words = seen->upper_numbers + seen->upper_odd_nans;
    if (!seen->usual || 4 * seen->usual < 3 * words)
        return (struct type_guess){&element_x32, false};
    const bool all_real = 16 * seen->usual >= 15 * words && !seen->upper_odd_nans;
    /* In one f32 out of twenty, the lower half resembles the upper half by chance. */
    if (seen->lower_similar >= FEWEST_SIMILAR / 2 && 2 * seen->lower_similar > seen->lower_pairs)
        return (struct type_guess){&element_bf16, all_real && is_surely_bf16(seen)};
    if (4 * seen->small_integers > words)
        return (struct type_guess){&element_x32, false};
    return (struct type_guess){&element_f32, all_real && is_surely_f32(seen)};
}

/*
 * If one run's block is neutral, the other run's block decides the type. But CUDA's f32 NaN,
 * 0x7fffffff, in the neutral block casts doubt on bf16: it is not a pair of usual bf16 NaNs.
 */
static struct type_guess guess_beside(const struct evidence *seen, const struct evidence *neutral)
{
    struct type_guess guess =
        is_neutral(seen) ? (struct type_guess){&element_f32, false} : guess_from(seen);
    guess.sure &= guess.type != &element_bf16 || !neutral->lower_odd_nans;
    return guess;
}

struct type_guess type_guess_of(const uint8_t a[GUESS_BLOCK_SIZE],
                                const uint8_t b[GUESS_BLOCK_SIZE])
{
    struct evidence in_a, in_b;
    find_evidence(a, &in_a);
    find_evidence(b, &in_b);
    if (is_neutral(&in_a))
        return guess_beside(&in_b, &in_a);
    if (is_neutral(&in_b))
        return guess_beside(&in_a, &in_b);
    const struct type_guess left = guess_from(&in_a), right = guess_from(&in_b);
    if (left.type == right.type)
        return (struct type_guess){left.type, left.sure && right.sure};
    /* The runs may have used the block for different things. */
    if (left.sure == right.sure)
        return (struct type_guess){&element_x32, false};
    return (struct type_guess){left.sure ? left.type : right.type, false};
}
