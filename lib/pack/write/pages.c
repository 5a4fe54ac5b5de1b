#include "pack/write/pages.h"

#include "pack/write/history.h"

#define WAYS 8
#define LEAST_BUCKETS (1U << 9)
#define MOST_BUCKETS (1U << 17)

/*
 * A reader of a job must decode every frame that the job refers to. These limits bound that work.
 */
#define MOST_DECODED (8 * JOB_SIZE)
#define MOST_DECODED_BASES (16 * JOB_SIZE)
#define LEAST_SHARE 64

/* The newest come first. A free slot has a key of zero. */
struct page_bucket {
    struct page_slot {
        struct hash128 key;
        struct frame_position position;
    } slots[WAYS];
};

/* How much a job could take from a frame. */
struct page_use {
    uint32_t frame;
    uint64_t size;
};

struct error *page_table_init(struct page_table *table, uint64_t dump_size)
{
    table->bucket_count = LEAST_BUCKETS;
    while (table->bucket_count < min_u64(MOST_BUCKETS, 2 * (dump_size / PAGE_BYTES) / WAYS))
        table->bucket_count *= 2;
    return ALLOC(&table->buckets, table->bucket_count);
}

void page_table_release(struct page_table *table)
{
    free(table->buckets);
    free(table->loaded.items);
    free(table->uses.items);
}

static struct page_slot *slots_for(const struct page_table *table, struct hash128 key)
{
    return table->buckets[key.high & (table->bucket_count - 1)].slots;
}

static const struct frame_position *look_up(const struct page_table *table, struct hash128 key)
{
    const struct page_slot *slots = slots_for(table, key);
    for (size_t way = 0; way < WAYS; way++)
        if (hash128_equal(slots[way].key, key))
            return &slots[way].position;
    return NULL;
}

static void remember(struct page_table *table, struct hash128 key, struct frame_position position)
{
    struct page_slot *slots = slots_for(table, key);
    size_t way = 0;
    while (way < WAYS - 1 && !hash128_equal(slots[way].key, key))
        way++;
    memmove(slots + 1, slots, way * sizeof *slots);
    slots[0] = (struct page_slot){key, position};
}

struct error *pages_scan(struct job *job)
{
    for (uint32_t offset = 0, size; offset < job->bytes.size; offset += size) {
        const uint8_t *page = job->bytes.data + offset;
        size = (uint32_t)min_u64(PAGE_BYTES, job->bytes.size - offset);
        if (!bytes_are_zero(page, size))
            TRY(VECTOR_PUSH(&job->pages, (struct piece){hash128(page, size), offset, size,
                                                        job->extent.offset + offset}));
    }
    return NULL;
}

/* For a page that is an anchor, all the pages of its archived frame enter the table. */
static struct error *consult_catalog(struct page_table *table, struct catalog *catalog,
                                     frame_costs *costs, const struct job *job)
{
    VECTOR_EACH (page, &job->pages) {
        const struct catalog_hits hits = catalog_find(catalog, CATEGORY_MEMORY, page->key.low);
        for (const uint32_t *frame = hits.frames; frame < hits.frames + hits.count; frame++) {
            struct catalog_entry *entry = &catalog->entries.items[*frame];
            if (entry->remembered && look_up(table, page->key))
                break;
            TRY(catalog_pieces(catalog, *frame, &table->loaded));
            VECTOR_EACH (old, &table->loaded)
                remember(table, old->key, (struct frame_position){*frame, old->offset});
            costs->items[*frame].bases = entry->bases_cost;
            entry->remembered = true;
            if (!entry->unusable)
                break;
        }
    }
    return NULL;
}

static struct page_use *use_of(const struct page_table *table, uint32_t frame)
{
    VECTOR_EACH (use, &table->uses)
        if (use->frame == frame)
            return use;
    return NULL;
}

static int compare_uses(const void *a, const void *b)
{
    const struct page_use *left = a, *right = b;
    return compare_u64(right->size, left->size) ?: compare_u64(left->frame, right->frame);
}

/* Leaves in `table->uses` the frames that are worth referring to. */
static struct error *choose_frames(struct page_table *table, const frame_costs *costs,
                                   const struct job *job)
{
    table->uses.count = 0;
    VECTOR_EACH (page, &job->pages) {
        const struct frame_position *position = look_up(table, page->key);
        struct page_use *use = position ? use_of(table, position->frame) : NULL;
        if (use)
            use->size += page->size;
        else if (position)
            TRY(VECTOR_PUSH(&table->uses, (struct page_use){position->frame, page->size}));
    }
    VECTOR_SORT(&table->uses, compare_uses);
    size_t chosen = 0, room = MOST_DECODED, bases_room = MOST_DECODED_BASES;
    VECTOR_EACH (use, &table->uses) {
        const struct frame_cost cost = costs->items[use->frame];
        if (cost.own <= room && cost.bases <= bases_room && use->size * LEAST_SHARE >= cost.own) {
            table->uses.items[chosen++] = *use;
            room -= cost.own;
            bases_room -= cost.bases;
        }
    }
    table->uses.count = chosen;
    return NULL;
}

static struct error *place_page(struct page_table *table, struct job *job, struct piece page)
{
    const struct frame_position *known = look_up(table, page.key);
    if (known && (known->frame == job->frames[FRAME_MAIN].number || use_of(table, known->frame)))
        return job_copy(job, *known, page.size);
    struct frame_position position;
    TRY(job_store_piece(job, page, &position));
    remember(table, page.key, position);
    return NULL;
}

struct error *pages_place(struct page_table *table, struct catalog *catalog, frame_costs *costs,
                          struct job *job)
{
    TRY(consult_catalog(table, catalog, costs, job) ?: choose_frames(table, costs, job));
    uint64_t done = 0;
    VECTOR_EACH (page, &job->pages) {
        TRY(job_add_op(job, (struct op){OP_ZERO, .size = page->offset - done}));
        TRY(place_page(table, job, *page));
        done = page->offset + page->size;
    }
    TRY(job_add_op(job, (struct op){OP_ZERO, .size = job->bytes.size - done}));
    return history_pair_pages(catalog, job);
}
