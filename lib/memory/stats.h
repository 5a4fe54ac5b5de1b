/* Statistics of any number of elements, in constant memory. */
#pragma once

#include "base/bytes.h"
#include "memory/element.h"

struct stats {
    const struct element_type *type;
    uint64_t count, zeros, nans, infinities;
    uint64_t finite;    /* how many elements the next three describe */
    uint64_t min, max;  /* elements */
    long double sum;    /* wide enough for any number of the largest f64 */
    uint64_t *patterns; /* of a narrow type: how often each has occurred, until stats_finish */
};

struct error *stats_start(struct stats *stats, const struct element_type *type);
void stats_release(struct stats *stats);

/* Takes whole elements. */
void stats_add(struct stats *stats, struct bytes elements);

void stats_finish(struct stats *stats);

/* Of the finite elements, of which there must be some. */
double stats_mean(const struct stats *stats);
