/*
 * Compares two arrays of elements of one type, and counts their changes. The code is vectorised,
 * and allocates nothing.
 */
#pragma once

#include "base/element.h"

/*
 * Unless a tolerance is given, elements differ when their bits do. With a tolerance, they are equal
 * if |a - b| <= absolute + relative * |b|, as for numpy's isclose with equal_nan. Real types up to
 * f32 are compared in f32. The x types are bit patterns, and take no tolerance.
 */
struct tolerance {
    bool given;
    double relative, absolute;
};

/* Each element lies `stride` bytes after the one before; that may be zero or negative. */
struct elements {
    const uint8_t *first;
    ptrdiff_t stride;
};

/* Start with a zeroed struct, which has compared no elements. */
struct changes {
    uint64_t compared, changed;
    uint64_t first;  /* the index of the first changed element, if there is one */
    uint64_t finite; /* changed elements that are finite on both sides */
    double largest;  /* the largest difference among those; infinite only if it overflows f64 */
    uint64_t new_nans, new_infinities; /* B has a NaN, or an infinity, where A has none */
};

/* Compares `count` more elements, whose indexes follow those that `changes` has seen. */
void changes_add(struct changes *changes, const struct element_type *type,
                 struct tolerance tolerance, struct elements a, struct elements b, size_t count);

/*
 * Adds `next`, the changes of the elements that follow. This lets chunks be compared on several
 * threads, or be kept apart for a map, and still give the figures of the whole.
 */
void changes_merge(struct changes *changes, const struct changes *next);

/* Whether changes_add would count one element as changed. */
bool element_changed(const struct element_type *type, struct tolerance tolerance, uint64_t a,
                     uint64_t b);
