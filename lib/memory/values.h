/* A range of memory as text, JSON, raw bytes or a NumPy file. */
#pragma once

#include "base/element.h"
#include "memory/range.h"

enum values_format {
    VALUES_TEXT,
    VALUES_JSON,
    VALUES_RAW,
    VALUES_NPY,
};

struct values_request {
    enum values_format format;
    const struct element_type *type; /* NULL: text that shows each 32-bit word in several types */
    bool big_endian;
    uint64_t shape[LIMIT_DIMENSIONS];
    size_t dimensions; /* 0 for a single element */
};

/*
 * Writes `range`, which must hold the elements of the request's shape. Text output labels them from
 * `address` on, unless the range is a tensor, which has its own addresses.
 */
struct error *values_write(const struct values_request *request, const struct range *range,
                           uint64_t address, const struct work_options *work, struct outfile *out);
