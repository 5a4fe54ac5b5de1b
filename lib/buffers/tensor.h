/*
 * The layout of a strided array in memory. Elements are numbered in row-major order, whatever the
 * strides.
 */
#pragma once

#include "base/alloc.h"
#include "base/element.h"
#include "base/limits.h"

struct tensor {
    const struct element_type *type;
    uint64_t address; /* of element 0 */
    size_t rank;
    uint64_t shape[LIMIT_DIMENSIONS];
    int64_t strides[LIMIT_DIMENSIONS]; /* in bytes; may be zero or negative */
};

struct tensor_index {
    size_t rank;
    uint64_t at[LIMIT_DIMENSIONS];
};

/* A stretch of addresses. */
struct span {
    uint64_t start, end;
};

typedef VECTOR(struct span) span_list;

/* Orders spans by their starts, and then by their ends. */
int span_compare(const void *left, const void *right);

static inline uint64_t span_size(struct span span)
{
    return span.end - span.start;
}

static inline bool span_holds(struct span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/* The intersection of two spans, which may be empty. */
struct span span_overlap(struct span a, struct span b);

/* One dimension of `count` elements that lie side by side. */
struct tensor tensor_flat(const struct element_type *type, uint64_t address, uint64_t count);

/* Sets the strides so that the elements lie side by side, in their order. */
void tensor_make_dense(struct tensor *tensor);
bool tensor_is_dense(const struct tensor *tensor);

uint64_t tensor_count(const struct tensor *tensor);

/* From the lowest element to the end of the highest. */
struct span tensor_span(const struct tensor *tensor);

/* Whether every byte of the span belongs to an element. */
bool tensor_fills_span(const struct tensor *tensor);

typedef void span_visitor(void *context, struct span span);

/* Visits the bytes of `window` that belong to elements, in stretches that may overlap. */
void tensor_each_stretch(const struct tensor *tensor, struct span window, span_visitor *visit,
                         void *context);

struct tensor_index tensor_index_of(const struct tensor *tensor, uint64_t number);
uint64_t tensor_address_of(const struct tensor *tensor, uint64_t number);

/* Finds an element that holds the byte at `address`. It may miss one if elements overlap. */
bool tensor_index_at(const struct tensor *tensor, uint64_t address, struct tensor_index *index);
