/* Resolves a location that names a buffer: NAME, NAME[5], NAME[5,3] or NAME+OFFSET. */
#pragma once

#include "buffers/list.h"

/* This prefix forces a location to be read as the name of a buffer. */
#define BUFFER_PREFIX "buffer:"

struct selection {
    const struct gpu_buffer *buffer; /* NULL if the location names none */
    struct tensor tensor;            /* all of the buffer, or all from the offset on */
    uint64_t first;                  /* the element that the location leads to */
    size_t indexes;                  /* how many leading dimensions it fixes */
};

/*
 * Looks `location` up in `list`. `type` overrides the buffer's element type, and may be NULL. If
 * the two types differ in size, the selection is one flat row, from the location to the end of the
 * part that it names.
 */
struct error *selection_find(const struct buffer_list *list, const char *location,
                             const struct element_type *type, struct selection *selection);

/* The part of the tensor that the location names. For NAME[5] of a matrix, that is row 5. */
struct tensor selection_part(const struct selection *selection);
