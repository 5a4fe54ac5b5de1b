/* Reads the elements of a tensor from a dump's global memory. May be called from any thread. */
#pragma once

#include "buffers/tensor.h"
#include "dump/dump.h"

/* Whether the dump holds every byte, in one region or in several that adjoin. */
bool span_is_captured(const struct dump *dump, struct span span);

/*
 * Reads `count` elements, starting at number `first`, into a dense array. The dump must have
 * captured their span.
 */
struct error *tensor_read(const struct dump *dump, const struct tensor *tensor, uint64_t first,
                          uint64_t count, uint8_t *data);

#define TENSOR_CHUNK_MOST MIB(2)

/* How many elements are best read at once. They take at most TENSOR_CHUNK_MOST bytes. */
uint64_t tensor_elements_per_chunk(const struct tensor *tensor);
