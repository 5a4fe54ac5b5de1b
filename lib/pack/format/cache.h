/* A cache of decoded frames, shared between threads. It evicts the least recently used. */
#pragma once

#include "pack/format/bases.h"

struct cache;

/* A decoded frame, which is pinned in the cache until lease_release. */
struct lease {
    struct cache *cache;
    struct cache_entry *entry;
    struct bytes bytes;
    const struct segment *segment;
};

/* Reads and checks a frame's stored bytes. May be called from several threads at once. */
typedef struct error *frame_fetcher(void *context, const struct frame *frame,
                                    struct buffer *stored);

struct error *cache_new(frame_fetcher *fetch, void *context, struct cache **created);
void cache_free(struct cache *cache);

/*
 * Leases `frames[0]`. The other frames are a hint for read-ahead: if another thread is already
 * decoding `frames[0]`, the caller decodes some of them instead of waiting.
 */
struct error *cache_lease(struct cache *cache, const struct frame *frames, size_t count,
                          struct lease *lease);

/* Leases a frame that holds a segment, and gives the parsed form in `lease->segment`. */
struct error *cache_lease_segment(struct cache *cache, const struct frame *frame,
                                  const struct store_list *files, struct lease *lease);

/* Puts together the history that these bases give. */
struct error *cache_history(struct cache *cache, const struct bases *bases, struct buffer *history);

/* Unpins the frame. Does nothing for a zeroed lease. */
void lease_release(struct lease *lease);
