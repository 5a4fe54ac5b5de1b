/*
 * A small LRU cache over a source. It suits a walk of a dump, which reads headers, names and rows,
 * each in sequence.
 */
#include "source/source.h"

#include "base/alloc.h"

#define WINDOW_SIZE KIB(16)
#define WINDOW_COUNT 16

struct window {
    struct extent extent;
    uint64_t last_used;
};

struct cached_source {
    struct source base;
    struct source *inner;
    uint64_t clock;
    struct window windows[WINDOW_COUNT];
    uint8_t data[WINDOW_COUNT][WINDOW_SIZE];
};

/* The window that holds `offset`, filled in place of the least recently used if need be. */
static struct error *find_window(struct cached_source *cache, uint64_t offset, size_t *found)
{
    size_t oldest = 0;
    for (*found = 0; *found < WINDOW_COUNT; ++*found) {
        const struct window *window = &cache->windows[*found];
        if (offset - window->extent.offset < window->extent.size)
            return NULL;
        if (window->last_used < cache->windows[oldest].last_used)
            oldest = *found;
    }
    const uint64_t start = offset - offset % WINDOW_SIZE;
    const size_t size = min_u64(WINDOW_SIZE, cache->base.size - start);
    cache->windows[oldest].extent.size = 0;
    TRY(source_read(cache->inner, start, cache->data[oldest], size));
    cache->windows[oldest].extent = (struct extent){start, size};
    *found = oldest;
    return NULL;
}

static struct error *read_cached(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    struct cached_source *cache = CONTAINER_OF(source, struct cached_source, base);
    if (size >= WINDOW_SIZE)
        return source_read(cache->inner, offset, data, size);
    for (size_t done = 0, step; done < size; done += step) {
        size_t found;
        OWNED(error_free) struct error *error = find_window(cache, offset + done, &found);
        /* The window may reach into bytes that are lost, though the read does not. */
        if (error)
            return error->kind == ERROR_STORAGE ? source_read(cache->inner, offset, data, size)
                                                : TAKE(error);
        struct window *window = &cache->windows[found];
        const size_t within = offset + done - window->extent.offset;
        step = min_u64(size - done, window->extent.size - within);
        memcpy(data + done, cache->data[found] + within, step);
        window->last_used = ++cache->clock;
    }
    return NULL;
}

static void destroy_cached(struct source *source)
{
    free(CONTAINER_OF(source, struct cached_source, base));
}

struct error *source_cached(struct source *inner, struct source **source)
{
    static const struct source_class class = {read_cached, destroy_cached};
    struct cached_source *cache;
    TRY(ALLOC(&cache, 1));
    cache->base =
        (struct source){&class, inner->form, inner->size, .permissions = inner->permissions};
    cache->inner = inner;
    *source = &cache->base;
    return NULL;
}
