#include "pack/format/cache.h"

#include "pack/codec/codec.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#define CACHE_BUDGET MIB(32)
#define MOST_ENTRIES 256
#define READ_AHEAD (CACHE_BUDGET / 2)
#define READ_AHEAD_FRAMES 32

/* How many frames a thread decodes rather than wait. A cubin has two, and the first is quick. */
#define READ_AHEAD_TURNS 2

/*
 * Once all caches of the process hold more than PROCESS_BUDGET, each shrinks to LEAST_KEPT. That is
 * enough for the few frames between which a walk of one dump alternates.
 */
#define PROCESS_BUDGET MIB(64)
#define LEAST_KEPT MIB(8)

/* Each decoder keeps its buffers, which for code or a chain of bases come to some 20 MiB. */
#define MOST_DECODERS 6

static _Atomic size_t process_held;

struct cache_entry {
    TAILQ_ENTRY(cache_entry) link;
    struct frame frame;
    const struct store_list *files; /* set for a segment */
    unsigned users;
    unsigned depth; /* 0 until its bases are known */
    bool ready;
    size_t weight;
    struct buffer bytes;
    struct segment segment;
};

struct decoder {
    struct decoder *next;
    struct coder coder;
    struct {
        struct buffer stored, history;
    } levels[BASES_DEEPEST + 1]; /* by the `deepest` of a demand */
};

/* What a thread asks of the cache. */
struct demand {
    const struct frame *frames; /* the one to lease, and those likely to be wanted next */
    size_t count;
    const struct store_list *files; /* set for a segment */
    unsigned deepest;
    struct decoder *decoder; /* set for a base: the thread's own, which is at the frame above */
};

struct cache {
    frame_fetcher *fetch;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(entry_list, cache_entry) entries; /* the most recently used first */
    size_t count, held;
    struct decoder *idle;
    size_t decoder_count;
};

struct error *cache_new(frame_fetcher *fetch, void *context, struct cache **created)
{
    TRY(ALLOC(created, 1));
    **created = (struct cache){.fetch = fetch,
                               .context = context,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&(*created)->entries);
    return NULL;
}

static void drop(struct cache *cache, struct cache_entry *entry)
{
    TAILQ_REMOVE(&cache->entries, entry, link);
    cache->count--;
    cache->held -= entry->weight;
    process_held -= entry->weight;
    buffer_release(&entry->bytes);
    segment_release(&entry->segment);
    free(entry);
}

/* Frees the decoder's buffers. The decoder can be used again. */
static void decoder_release(struct decoder *decoder)
{
    coder_release(&decoder->coder);
    for (size_t i = 0; i < COUNT_OF(decoder->levels); i++) {
        buffer_release(&decoder->levels[i].stored);
        buffer_release(&decoder->levels[i].history);
    }
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        drop(cache, entry);
    }
    for (struct decoder *decoder = cache->idle, *next; decoder; decoder = next) {
        next = decoder->next;
        decoder_release(decoder);
        free(decoder);
    }
    free(cache);
}

static bool is_over_budget(const struct cache *cache)
{
    return cache->count > MOST_ENTRIES ||
           cache->held > (process_held > PROCESS_BUDGET ? LEAST_KEPT : CACHE_BUDGET);
}

static void weigh(struct cache *cache, struct cache_entry *added, size_t weight)
{
    added->weight += weight;
    cache->held += weight;
    process_held += weight;
    struct cache_entry *entry = TAILQ_LAST(&cache->entries, entry_list);
    for (struct cache_entry *newer; entry && is_over_budget(cache); entry = newer) {
        newer = TAILQ_PREV(entry, entry_list, link);
        if (!entry->users)
            drop(cache, entry);
    }
}

static struct cache_entry *find(const struct cache *cache, const struct frame *frame,
                                const struct store_list *files)
{
    struct cache_entry *entry = TAILQ_FIRST(&cache->entries);
    while (entry && !(frame_equal(&entry->frame, frame) && entry->files == files))
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

static struct error *take_lease(struct cache *cache, struct demand demand, struct lease *lease);

/* NOLINTBEGIN(misc-no-recursion): each base is less deep than the frame above it. */

static struct error *join_history(struct cache *cache, const struct bases *bases,
                                  struct decoder *decoder, struct buffer *history)
{
    TRY(buffer_renew(history, bases->history_size));
    for (size_t i = 0; i < bases->count; i++) {
        SCOPED(lease_release) struct lease lease = {0};
        const struct demand demand = {&bases->frames[i], 1, NULL, bases->depth - 1, decoder};
        TRY(take_lease(cache, demand, &lease));
        bases_fill(bases, i, lease.bytes, history->data);
    }
    return NULL;
}

/*
 * Wakes the threads that wait for this frame, so that they can check its depth. Otherwise damaged
 * frames that name each other as bases would deadlock them.
 */
static void announce_depth(struct cache *cache, struct cache_entry *entry, unsigned depth)
{
    pthread_mutex_lock(&cache->lock);
    entry->depth = depth;
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
}

static struct error *decode(struct cache *cache, struct decoder *decoder, unsigned deepest,
                            struct cache_entry *entry)
{
    SCOPED(bases_release) struct bases bases = {0};
    struct buffer *history = &decoder->levels[deepest].history;
    TRY(cache->fetch(cache->context, &entry->frame, &decoder->levels[deepest].stored));
    struct bytes stored = buffer_bytes(&decoder->levels[deepest].stored);
    TRY(bases_parse(&stored, deepest, &bases));
    if (bases.depth)
        announce_depth(cache, entry, bases.depth);
    TRY(join_history(cache, &bases, decoder, history));
    TRY(buffer_renew(&entry->bytes, entry->frame.size));
    TRY(codec_decode(&decoder->coder, stored, buffer_bytes(history), entry->bytes.data,
                     entry->bytes.size));
    return entry->files ? segment_parse(buffer_bytes(&entry->bytes), entry->files, &entry->segment)
                        : NULL;
}

/* Adds the demand's first frame to the cache. The lock is let go meanwhile. */
static struct error *load(struct cache *cache, struct decoder *decoder, struct demand demand)
{
    struct cache_entry *entry;
    TRY(ALLOC(&entry, 1));
    *entry = (struct cache_entry){.frame = demand.frames[0], .files = demand.files, .users = 1};
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    cache->count++;
    weigh(cache, entry, entry->frame.size);

    pthread_mutex_unlock(&cache->lock);
    struct error *error = decode(cache, decoder, demand.deepest, entry);
    pthread_mutex_lock(&cache->lock);

    weigh(cache, entry, entry->segment.ops.capacity * sizeof(struct placed_op));
    entry->users = 0;
    entry->ready = true;
    if (error)
        drop(cache, entry);
    pthread_cond_broadcast(&cache->changed);
    return error;
}

static struct error *load_with_idle_decoder(struct cache *cache, struct demand demand)
{
    if (!cache->idle) {
        TRY(ALLOC(&cache->idle, 1));
        cache->decoder_count++;
    }
    struct decoder *decoder = cache->idle;
    cache->idle = decoder->next;
    struct error *error = load(cache, decoder, demand);
    if (error || process_held > PROCESS_BUDGET)
        decoder_release(decoder);
    decoder->next = cache->idle;
    cache->idle = decoder;
    return error;
}

static const struct frame *next_wanted(const struct cache *cache, const struct frame *frames,
                                       size_t count)
{
    size_t ahead = 0;
    for (size_t i = 1; i < min_u64(count, READ_AHEAD_FRAMES); i++) {
        ahead += frames[i].size;
        if (ahead <= READ_AHEAD && !find(cache, &frames[i], NULL))
            return &frames[i];
    }
    return NULL;
}

static struct error *lease_locked(struct cache *cache, struct demand demand, struct lease *lease)
{
    struct cache_entry *entry;
    for (unsigned turns = 0;;) {
        entry = find(cache, demand.frames, demand.files);
        if (entry && entry->depth > demand.deepest)
            return error_garbled("a frame's list of bases");
        if (entry && entry->ready)
            break;
        const bool can_decode = cache->idle || cache->decoder_count < MOST_DECODERS;
        const struct frame *wanted = entry ? next_wanted(cache, demand.frames, demand.count) : NULL;
        if (!entry && demand.decoder) {
            TRY(load(cache, demand.decoder, demand));
        } else if (!entry && can_decode) {
            TRY(load_with_idle_decoder(cache, demand));
        } else if (wanted && can_decode) {
            /* This is only read-ahead. A thread that needs the frame will get the error itself. */
            error_free(load_with_idle_decoder(
                cache, (struct demand){wanted, 1, .deepest = BASES_DEEPEST}));
            demand.count = ++turns < READ_AHEAD_TURNS ? demand.count : 1;
        } else {
            pthread_cond_wait(&cache->changed, &cache->lock);
        }
    }
    entry->users++;
    TAILQ_REMOVE(&cache->entries, entry, link);
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    *lease = (struct lease){cache, entry, buffer_bytes(&entry->bytes), &entry->segment};
    return NULL;
}

static struct error *take_lease(struct cache *cache, struct demand demand, struct lease *lease)
{
    pthread_mutex_lock(&cache->lock);
    struct error *error = lease_locked(cache, demand, lease);
    pthread_mutex_unlock(&cache->lock);
    return error;
}

/* NOLINTEND(misc-no-recursion) */

struct error *cache_lease(struct cache *cache, const struct frame *frames, size_t count,
                          struct lease *lease)
{
    return take_lease(cache, (struct demand){frames, count, .deepest = BASES_DEEPEST}, lease);
}

struct error *cache_lease_segment(struct cache *cache, const struct frame *frame,
                                  const struct store_list *files, struct lease *lease)
{
    return take_lease(cache, (struct demand){frame, 1, files}, lease);
}

struct error *cache_history(struct cache *cache, const struct bases *bases, struct buffer *history)
{
    return join_history(cache, bases, NULL, history);
}

void lease_release(struct lease *lease)
{
    if (!lease->entry)
        return;
    pthread_mutex_lock(&lease->cache->lock);
    lease->entry->users--;
    pthread_mutex_unlock(&lease->cache->lock);
    *lease = (struct lease){0};
}
