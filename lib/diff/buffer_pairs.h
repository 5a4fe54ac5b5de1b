/*
 * Pairs the named buffers of two runs by name, and records which memory the pairs cover, so that
 * the comparison of regions can skip it.
 */
#pragma once

#include "buffers/list.h"

struct buffer_pair {
    const struct gpu_buffer *buffers[2];
};

/* A buffer that leaves gaps in its span, as a column of a matrix does. */
struct gapped_view {
    const struct gpu_buffer *buffer;
    uint64_t start;
    uint64_t furthest_end; /* the highest end of this view and all views before it */
};

typedef VECTOR(struct gapped_view) gapped_view_list; /* by `start` */

struct buffer_pairs {
    VECTOR(struct buffer_pair) list; /* the comparable pairs, sorted by address in A */
    span_list covered[2];            /* for each side, the bytes of buffers without gaps */
    gapped_view_list gapped[2];      /* for each side, the buffers with gaps */
    uint64_t uncaptured;             /* how many pairs either dump did not capture */
};

struct comparison;

/* Fills `comparison->buffer_pairs`, if both runs have a buffers file. */
struct error *buffer_pairs_find(struct comparison *comparison);
void buffer_pairs_release(struct buffer_pairs *pairs);

/* Reports the buffers that only one run has, and those whose type or shape differs. */
struct error *buffer_pairs_report_odd(struct comparison *comparison);

/* Visits each stretch of `window` that belongs to a paired buffer in the dump of `side`. */
void buffer_pairs_each_stretch(const struct buffer_pairs *pairs, size_t side, struct span window,
                               span_visitor *visit, void *context);

/* Whether `span` lies wholly within one of `spans`, which are sorted and do not touch. */
bool span_list_covers(const span_list *spans, struct span span);
