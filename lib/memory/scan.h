/* Statistics of a range, or of every buffer, on several threads and in constant memory. */
#pragma once

#include "buffers/list.h"
#include "memory/range.h"
#include "memory/stats.h"

struct error *scan_range(const struct range *range, const struct element_type *type,
                         const struct work_options *work, struct stats *stats);

struct scanned_buffer {
    const struct gpu_buffer *buffer;
    const struct tensor *tensor;
    bool captured;
    const struct stats *stats; /* NULL unless the buffer is live and captured */
};

struct scan_request {
    const struct element_type *type; /* for buffers without a type; may be NULL */
    const struct work_options *work;
    struct error *(*visit)(void *context, const struct scanned_buffer *scanned);
    void *context;
};

/* Visits the buffers in the order of `list`. */
struct error *scan_buffers(const struct dump *dump, const struct buffer_list *list,
                           const struct scan_request *request);
