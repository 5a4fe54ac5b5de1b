/* Memory, page by page: zeros are left out, and a page that was seen before is only referred to. */
#pragma once

#include "pack/write/catalog.h"

/* How many bytes a reader decodes for a frame: its own, and those of its bases. */
struct frame_cost {
    uint32_t own, bases;
};

typedef VECTOR(struct frame_cost) frame_costs;

/* The pages seen lately. It has a fixed size, and forgets the oldest. */
struct page_table {
    struct page_bucket *buckets;
    size_t bucket_count;
    piece_list loaded;
    VECTOR(struct page_use) uses;
};

struct error *page_table_init(struct page_table *table, uint64_t dump_size);
void page_table_release(struct page_table *table);

/* Hashes the job's pages. */
struct error *pages_scan(struct job *job);

/*
 * Turns the job's pages into operations. Also fills in `costs` for the bases of the archived frames
 * that it finds. Jobs must come in order.
 */
struct error *pages_place(struct page_table *table, struct catalog *catalog, frame_costs *costs,
                          struct job *job);
