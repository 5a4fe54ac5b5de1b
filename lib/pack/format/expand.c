#include "pack/format/expand.h"

#include "pack/format/mend.h"

/* The part of a copy that a read wants. */
struct fragment {
    const struct op *op;
    size_t within, size;
    uint8_t *to;
};

typedef VECTOR(struct fragment) fragment_list;

static int compare_frames(const void *a, const void *b)
{
    const struct fragment *left = a, *right = b;
    return compare_u64(left->op->frame, right->op->frame);
}

static void copy_fragment(const struct fragment *fragment, struct bytes frame)
{
    const uint8_t *from = frame.data + fragment->op->offset;
    uint8_t sum[OP_WORD_SIZE];
    if (fragment->op->addend) {
        store_u32(sum, load_u32(from) + fragment->op->addend);
        from = sum;
    }
    memcpy(fragment->to, from + fragment->within, fragment->size);
}

/* Frame by frame, so that none is decoded twice however its pages were shuffled. */
static struct error *copy_fragments(struct cache *cache, const struct segment *segment,
                                    fragment_list *fragments)
{
    SCOPED(lease_release) struct lease lease = {0};
    VECTOR_SORT(fragments, compare_frames);
    VECTOR_EACH (fragment, fragments) {
        const uint32_t frame = fragment->op->frame;
        if (fragment == fragments->items || frame != fragment[-1].op->frame) {
            lease_release(&lease);
            TRY(cache_lease(cache, &segment->frames.items[frame], segment->frames.count - frame,
                            &lease));
        }
        copy_fragment(fragment, lease.bytes);
    }
    return NULL;
}

struct error *expand_segment(struct cache *cache, const struct segment *segment, uint64_t offset,
                             uint8_t *data, size_t size)
{
    SCOPED(vector_release) fragment_list fragments = {0};
    size_t index = VECTOR_RANK(&segment->ops, start, offset) - 1;
    for (size_t done = 0, step; done < size; done += step, index++) {
        const struct op *op = &segment->ops.items[index].op;
        const uint64_t within = offset + done - segment->ops.items[index].start;
        step = min_u64(size - done, op->size - within);
        if (op->kind == OP_ZERO)
            memset(data + done, 0, step);
        else if (op->kind == OP_LITERAL)
            memcpy(data + done, segment->literals.data + op->offset + within, step);
        else
            TRY(VECTOR_PUSH(&fragments, (struct fragment){op, within, step, data + done}));
    }
    return copy_fragments(cache, segment, &fragments);
}

static struct error *lease_entry(struct cache *cache, const struct directory *directory,
                                 const struct directory_entry *entry, struct lease *lease)
{
    TRY(cache_lease_segment(cache, &entry->segment, &directory->files, lease));
    return lease->segment->size == entry->extent.size ? NULL : error_garbled("a segment");
}

struct error *expand_directory(struct cache *cache, const struct directory *directory,
                               uint64_t offset, uint8_t *data, size_t size)
{
    size_t index = VECTOR_RANK(&directory->entries, extent.offset, offset) - 1;
    for (size_t done = 0, step; done < size; done += step, index++) {
        const struct directory_entry *entry = &directory->entries.items[index];
        const uint64_t within = offset + done - entry->extent.offset;
        step = min_u64(size - done, entry->extent.size - within);
        SCOPED(lease_release) struct lease lease = {0};
        TRY(lease_entry(cache, directory, entry, &lease));
        TRY(expand_segment(cache, lease.segment, within, data + done, step));
    }
    return NULL;
}

struct error *expand_each_copy(struct cache *cache, const struct directory *directory,
                               const struct directory_entry *entry, copy_visitor *visit,
                               void *context)
{
    SCOPED(lease_release) struct lease lease = {0};
    TRY(lease_entry(cache, directory, entry, &lease));
    VECTOR_EACH (placed, &lease.segment->ops)
        if (placed->op.kind == OP_COPY)
            TRY(visit(context, &(struct copy){&lease.segment->frames.items[placed->op.frame],
                                              placed->op, entry->extent.offset + placed->start}));
    return NULL;
}

struct hole_search {
    frame_test *test;
    void *context;
    extent_list *holes;
    struct map tried; /* from a frame to whether it is lost */
};

static void hole_search_release(struct hole_search *search)
{
    map_release(&search->tried);
}

static struct error *note_hole(void *context, const struct copy *copy)
{
    struct hole_search *search = context;
    const struct hash128 key = frame_key(copy->frame);
    size_t lost;
    if (!map_get(&search->tried, key, &lost)) {
        OWNED(error_free) struct error *error = search->test(search->context, copy->frame);
        lost = error_is_damage(error);
        TRY(error && !lost ? TAKE(error) : map_put(&search->tried, key, lost));
    }
    return lost ? extents_append(search->holes, (struct extent){copy->at, copy->op.size}) : NULL;
}

struct error *expand_find_holes(struct cache *cache, const struct directory *directory,
                                frame_test *test, void *context, extent_list *holes)
{
    SCOPED(hole_search_release) struct hole_search search = {test, context, holes};
    VECTOR_EACH (entry, &directory->entries) {
        OWNED(error_free)
        struct error *error = expand_each_copy(cache, directory, entry, note_hole, &search);
        TRY(error_is_damage(error) ? extents_append(holes, entry->extent) : TAKE(error));
    }
    return NULL;
}
