/* From a pack's segments back to the bytes of the dump. */
#pragma once

#include "pack/format/cache.h"
#include "pack/format/directory.h"

/* Carries out the operations that give `size` bytes at `offset` of the segment. */
struct error *expand_segment(struct cache *cache, const struct segment *segment, uint64_t offset,
                             uint8_t *data, size_t size);

/* Reads `size` bytes at `offset` of the dump, from as many segments as the range spans. */
struct error *expand_directory(struct cache *cache, const struct directory *directory,
                               uint64_t offset, uint8_t *data, size_t size);

/* An operation that takes bytes from a frame, and where in the dump they go. */
struct copy {
    const struct frame *frame;
    struct op op;
    uint64_t at;
};

typedef struct error *copy_visitor(void *context, const struct copy *copy);

/* Visits the copies of one of the directory's segments, in order. */
struct error *expand_each_copy(struct cache *cache, const struct directory *directory,
                               const struct directory_entry *entry, copy_visitor *visit,
                               void *context);

/* Fails if a frame cannot be read. */
typedef struct error *frame_test(void *context, const struct frame *frame);

/* Lists the stretches of the dump that come from frames in which `test` finds damage. */
struct error *expand_find_holes(struct cache *cache, const struct directory *directory,
                                frame_test *test, void *context, extent_list *holes);
