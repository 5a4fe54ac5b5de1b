/*
 * Logistic mixing: several counters each estimate a bit, and learned weights combine them. All in
 * integers, so that every processor gives the same bytes. Every number here is part of the format.
 */
#pragma once

#include "pack/codec/arithmetic.h"

/*
 * A counter has a probability in its upper 13 bits, as a signed distance from one half, and in
 * its lower three how often it was used. So a zeroed counter knows nothing.
 */
typedef int16_t counter;

#define COUNTER_USE_BITS 3
#define COUNTER_USES (1 << COUNTER_USE_BITS)
#define COUNTER_HALF 4096

/* Log odds are in 256ths, and stay within this. */
#define LOG_ODDS_MOST 2559

#define MIXER_MOST_INPUTS 7

/*
 * Each input has a weight for each use count, so that the mixer learns to trust new counters less.
 * Weights are in 65536ths, and are stored as offsets from WEIGHT_START.
 */
struct weights {
    int32_t of[MIXER_MOST_INPUTS][COUNTER_USES];
};

#define WEIGHT_START 20000

/* A bit that was predicted this well teaches nothing, which saves most of the work. */
#define LEAST_ERROR 1024
#define LEARNING_SHIFT 14

struct mixer {
    struct arithmetic arithmetic;
    int16_t log_odds[2 * COUNTER_HALF];            /* of a counter's probability */
    uint16_t probabilities[2 * LOG_ODDS_MOST + 1]; /* of log odds */
};

void mixer_init(struct mixer *mixer, struct arithmetic arithmetic);

static inline void counter_update(counter *state, bool bit)
{
    /* In 256ths: at first an average of all that was seen, then a moving one. */
    const int32_t rates[COUNTER_USES] = {200, 100, 72, 56, 44, 36, 28, 24};
    const int32_t uses = *state & (COUNTER_USES - 1), before = *state >> COUNTER_USE_BITS;
    const int32_t goal = bit ? COUNTER_HALF - 1 : -COUNTER_HALF;
    const int32_t after = before + (((goal - before) * rates[uses] + 128) >> 8);
    *state = (counter)(after * COUNTER_USES + uses + (uses < COUNTER_USES - 1));
}

/* Codes a bit as arithmetic_code does, and learns from it. Inlined, so that its loops unroll. */
__attribute__((always_inline)) static inline bool mixer_code(struct mixer *mixer,
                                                             struct weights *weights,
                                                             counter *const counters[],
                                                             size_t count, bool bit)
{
    int32_t inputs[MIXER_MOST_INPUTS], *chosen[MIXER_MOST_INPUTS];
    int64_t sum = 0;
#pragma GCC unroll 7
    for (size_t i = 0; i < count; i++) {
        inputs[i] = mixer->log_odds[(*counters[i] >> COUNTER_USE_BITS) + COUNTER_HALF];
        chosen[i] = &weights->of[i][*counters[i] & (COUNTER_USES - 1)];
        sum += ((int64_t)*chosen[i] + WEIGHT_START) * inputs[i];
    }
    sum >>= 16;
    sum = sum > LOG_ODDS_MOST ? LOG_ODDS_MOST : sum < -LOG_ODDS_MOST ? -LOG_ODDS_MOST : sum;
    const uint16_t probability = mixer->probabilities[sum + LOG_ODDS_MOST];
    bit = arithmetic_code(&mixer->arithmetic, probability, bit);
    const int32_t error = (bit ? CERTAIN : 0) - probability;
    if (abs(error) < LEAST_ERROR)
        return bit;
#pragma GCC unroll 7
    for (size_t i = 0; i < count; i++) {
        *chosen[i] =
            (int32_t)((int64_t)*chosen[i] +
                      ((inputs[i] * error + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT));
        counter_update(counters[i], bit);
    }
    return bit;
}
