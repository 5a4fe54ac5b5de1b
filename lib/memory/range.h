/* Finds and reads a range of GPU memory in a dump, or explains why the dump lacks it. */
#pragma once

#include "base/progress.h"
#include "buffers/tensor.h"
#include "memory/target.h"

struct range_extent {
    uint64_t start; /* within the range */
    struct extent bytes;
};

struct range {
    const struct dump *dump;
    uint64_t size;
    VECTOR(struct range_extent) extents;
    struct tensor tensor; /* if it has a type, the range reads this instead of `extents` */
    uint64_t first;       /* the tensor's element at which the range starts */
};

/* How many bytes there are from the target to the end of its region, section or bank. */
struct error *range_available(struct thread_view *view, const struct target *target,
                              uint64_t *size);

/*
 * Finds `size` bytes at the target, which may span adjoining regions. Fails with ERROR_ABSENT, and
 * the reason, if any byte is missing.
 */
struct error *range_find(struct thread_view *view, const struct target *target, uint64_t size,
                         struct range *range);
void range_release(struct range *range);

/*
 * A range that reads elements of a tensor as if they were contiguous. Reading it fails if an
 * element was not captured.
 */
struct range range_of_tensor(const struct dump *dump, const struct tensor *tensor, uint64_t first,
                             uint64_t count);

/* Like range_of_tensor, but fails as range_find does unless the whole tensor was captured. */
struct error *range_find_elements(struct thread_view *view, const struct tensor *tensor,
                                  uint64_t first, uint64_t count, struct range *range);

/* How many bytes are best read at once. */
uint64_t range_stretch_size(const struct range *range);

/* Reads part of the range. For a tensor, the part must be whole elements. Thread-safe. */
struct error *range_read(const struct range *range, uint64_t start, uint64_t size, uint8_t *data);

/*
 * A visitor may change `data`. For every stretch but the last, `size` is a multiple of the page
 * size.
 */
typedef struct error *range_visitor(void *context, uint8_t *data, size_t size);

/* Hands over the range in order, a stretch at a time, while other threads read ahead. */
struct error *range_stream(const struct range *range, const struct work_options *work,
                           range_visitor *visit, void *context);
