#include "pack/codec/classify.h"

#include <pthread.h>

/* Every histogram counts equally many bytes, so that all estimates are equally biased. */
#define TALLY_SIZE 256
#define SAMPLE_SIZE (PLANES_MOST * TALLY_SIZE)
#define SAMPLE_RUN 128

/* Costs are in 256ths of a bit. */
#define BIT 256U

/* By how much the cost of a tally falls when a byte's count goes from N to N + 1. */
static uint32_t savings[TALLY_SIZE];

/* Squaring a number doubles its logarithm, and so reveals the next bit. */
static uint32_t n_log2_n(uint32_t n)
{
    if (!n)
        return 0;
    uint32_t logarithm = 31 - (uint32_t)__builtin_clz(n);
    uint64_t mantissa = (uint64_t)n << (30 - logarithm);
    for (uint32_t precision = 1; precision < BIT * TALLY_SIZE; precision *= 2) {
        mantissa = mantissa * mantissa >> 30;
        const uint32_t bit = (uint32_t)(mantissa >> 31);
        logarithm = 2 * logarithm + bit;
        mantissa >>= bit;
    }
    return n * logarithm / TALLY_SIZE;
}

static void fill_savings(void)
{
    for (uint32_t n = 0; n < TALLY_SIZE; n++)
        savings[n] = n_log2_n(n + 1) - n_log2_n(n);
}

/* The order-0 entropy of `tallies` runs of TALLY_SIZE bytes, each on its own. */
static uint32_t entropy(const uint8_t *bytes, size_t tallies)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_savings);
    uint8_t counts[PLANES_MOST][256] = {0};
    uint32_t cost = (uint32_t)tallies * TALLY_SIZE * 8 * BIT;
    /* The tallies are interleaved, so that equal bytes do not stall on one counter. */
    for (size_t i = 0; i < TALLY_SIZE; i++)
        for (size_t tally = 0; tally < tallies; tally++)
            cost -= savings[counts[tally][bytes[tally * TALLY_SIZE + i]]++];
    return cost;
}

/* Short runs from all over the block, aligned for numbers of any width. */
static void take_sample(struct bytes block, uint8_t sample[SAMPLE_SIZE])
{
    const size_t runs = SAMPLE_SIZE / SAMPLE_RUN;
    const size_t step = (block.size - SAMPLE_RUN) / (runs - 1) / PLANES_MOST * PLANES_MOST;
    for (size_t run = 0; run < runs; run++)
        memcpy(sample + run * SAMPLE_RUN, block.data + run * step, SAMPLE_RUN);
}

/* Code, records and padding repeat whole words. Byte planes would break up zstd's matches there. */
static bool repeats_words(const uint8_t sample[SAMPLE_SIZE])
{
    uint64_t seen[256] = {0};
    size_t repeats = 0, words = 0;
    for (size_t at = 0; at < SAMPLE_SIZE; at += sizeof *seen) {
        const uint64_t word = load_u64(sample + at);
        uint64_t *slot = &seen[word * UINT64_C(0x9e3779b97f4a7c15) >> 56];
        words += word != 0;
        repeats += word && *slot == word;
        *slot = word;
    }
    return 4 * repeats >= words || words < SAMPLE_SIZE / sizeof *seen / 8;
}

static uint32_t sample_cost(const uint8_t sample[SAMPLE_SIZE], enum number_class class)
{
    uint8_t planes[SAMPLE_SIZE];
    const size_t count = SAMPLE_SIZE / planes_width(class);
    planes_split(class, sample, count, planes, count);
    return entropy(planes, PLANES_MOST);
}

uint32_t classify_cost(struct bytes block, enum number_class class)
{
    uint8_t sample[SAMPLE_SIZE];
    take_sample(block, sample);
    return sample_cost(sample, class);
}

enum number_class classify_block(struct bytes block)
{
    if (block.size < SAMPLE_SIZE || block.size % PLANES_MOST)
        return NUMBERS_NONE;
    uint8_t sample[SAMPLE_SIZE];
    take_sample(block, sample);
    if (repeats_words(sample))
        return NUMBERS_NONE;
    enum number_class best = NUMBERS_NONE;
    uint32_t least = UINT32_MAX;
    for (enum number_class class = NUMBERS_NONE; class < NUMBER_CLASS_COUNT; class ++) {
        const uint32_t cost = sample_cost(sample, class);
        /* Wider numbers are slower and make more parts, so they must win by more than chance. */
        if (cost < least - (planes_width(class) > planes_width(best) ? least / 32 : 0)) {
            best = class;
            least = cost;
        }
    }
    return best;
}

bool classify_is_noise(struct bytes plane)
{
    uint8_t sample[SAMPLE_SIZE];
    if (plane.size < SAMPLE_SIZE)
        return false;
    take_sample(plane, sample);
    return entropy(sample, PLANES_MOST) > SAMPLE_SIZE * 6 * BIT;
}
