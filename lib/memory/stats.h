/* Statistics of any number of elements. Vectorised; allocates nothing. */
#pragma once

#include "base/bytes.h"
#include "base/element.h"

/*
 * With only `type` set, this describes no elements. Positions are counted in elements, and name the
 * first occurrence.
 */
struct stats {
    const struct element_type *type;
    uint64_t count, zeros, nans, infinities;
    uint64_t first_nan, first_infinity; /* if there are any */
    uint64_t finite;                    /* the members below describe only the finite elements */
    uint64_t min, max;                  /* the raw bits of these elements */
    uint64_t min_at, max_at;
    long double sum; /* wide enough for any number of the largest f64 */
};

/* The size of `elements` must be a multiple of the type's size. */
struct stats stats_of(const struct element_type *type, struct bytes elements);

/* Adds `next`, which describes the elements directly after those of `stats`. */
void stats_merge(struct stats *stats, const struct stats *next);

/* The mean of the finite elements. There must be at least one. */
double stats_mean(const struct stats *stats);
