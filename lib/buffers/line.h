/* One line of a buffers file. */
#pragma once

#include "base/jsonfile.h"
#include "buffers/list.h"

/* A parsed line. Its pointers lead into the struct itself and into the JSON value. */
struct buffer_line {
    struct gpu_buffer buffer;
    struct buffer_details details;
    uint64_t shape[LIMIT_DIMENSIONS];
    int64_t strides[LIMIT_DIMENSIONS];
};

/* Accepts only a buffer whose elements can be counted and addressed without overflow. */
struct error *buffer_line_parse(const json_t *value, struct buffer_line *line);
