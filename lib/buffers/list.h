/* The buffers of one run, as its buffers file lists them. doc/buffers.md describes the file. */
#pragma once

#include "base/alloc.h"
#include "buffers/tensor.h"
#include "buffers/tie.h"

/* Attributes that are often equal, so buffers share one copy. Those that a line omits are NULL. */
struct buffer_details {
    const struct element_type *type; /* also NULL if `type_name` is unknown to us */
    const char *type_name;
    const char *allocated_at, *freed_at;
    const uint64_t *shape;
    const int64_t *strides; /* in elements */
    size_t rank;
};

struct gpu_buffer {
    uint64_t address, size;
    const char *name; /* may be NULL */
    const struct buffer_details *details;
    uint32_t repeat;     /* N in NAME#N; 0 if the name alone identifies the buffer */
    uint32_t allocation; /* grows with each allocation that the job recorded; 0 if unknown */
};

/* A zeroed list is that of a dump without a buffers file. */
struct buffer_list {
    char *path;
    VECTOR(struct gpu_buffer) buffers;   /* in the file's order */
    VECTOR(struct gpu_buffer *) by_name; /* the named buffers, by name; live before freed */
    VECTOR(void *) blocks;               /* storage for the names and details */
    bool has_tie;                        /* some line has TIE_KEY, even if it is null */
    struct buffers_tie tie;
};

/* Fills `by_name`, and numbers repeated names. */
struct error *buffer_list_index(struct buffer_list *list);
void buffer_list_release(struct buffer_list *list);

/*
 * Finds NAME or NAME#N. `*found` is NULL if no buffer has the name. A name that several live
 * buffers have is an error.
 */
struct error *buffer_list_find(const struct buffer_list *list, const char *name,
                               const struct gpu_buffer **found);

struct buffer_match {
    const struct gpu_buffer *buffer; /* NULL if none holds the address */
    uint64_t address;
    uint64_t candidates; /* 1, or how many freed buffers have held the address in turn */
};

/*
 * Finds the buffer that holds `address`. Among several it prefers, in this order: a live buffer,
 * one with an element at the address, one with a name, and the smallest. If all are freed, it takes
 * the last in the file.
 */
struct buffer_match buffer_list_at(const struct buffer_list *list, uint64_t address);

static inline bool gpu_buffer_is_freed(const struct gpu_buffer *buffer)
{
    return buffer->details->freed_at;
}

/*
 * The buffer as a tensor. If its type is unknown, that is a flat array of `fallback`, or of bytes
 * if `fallback` is NULL.
 */
struct tensor gpu_buffer_tensor(const struct gpu_buffer *buffer,
                                const struct element_type *fallback);

/* The span of a buffer's elements if it has strides, and otherwise its `size` bytes. */
struct span gpu_buffer_span(const struct gpu_buffer *buffer);

/* Finds the element that holds the byte at `address`. The buffer's type must be known. */
bool gpu_buffer_index_at(const struct gpu_buffer *buffer, uint64_t address,
                         struct tensor_index *index);
