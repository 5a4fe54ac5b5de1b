/*
 * Reads a dump's global memory once, and keeps hashes and samples of each region. These are enough
 * to recognise the region in another run, and to skip the chunks that are equal there. Addresses
 * change between runs, so a region's hash and samples replace each pointer by its offset in the
 * region that it points into. The hashes in `chunks` are of the exact bytes.
 */
#pragma once

#include "base/progress.h"
#include "diff/buffer_pairs.h"
#include "dump/dump.h"

#define REGION_CHUNK_SIZE MIB(1)

/* An aligned word that points into one of the dump's regions. */
struct region_pointer {
    uint64_t offset; /* of the word, in the region that holds it */
    uint64_t address;
};

typedef VECTOR(struct region_pointer) pointer_list;

struct region_fingerprint {
    struct hash128 hash;
    size_t first_chunk, first_pointer, pointer_count;
    bool nonzero;
    bool holds_bank0_copy;   /* a copy of some launch's bank 0 lies in it */
    bool holds_print_record; /* it starts as the buffer of printf and assert does */
};

struct fingerprints {
    const struct dump *dump;
    struct region_fingerprint *regions; /* one for each region of the dump */
    struct hash128 *chunks;
    uint64_t *samples; /* `sample_count` words for each region */
    size_t sample_count;
    pointer_list pointers; /* each region's first pointers, as many as a budget allows */
};

/*
 * Fingerprints `dump`, which must outlive the result. Two dumps' fingerprints can be compared only
 * if both were taken with the same `most_regions`. Chunks that lie within `covered` are not read,
 * and all count as equal.
 */
struct error *fingerprints_take(const struct dump *dump, size_t most_regions,
                                const span_list *covered, struct progress_part *progress,
                                struct fingerprints *fingerprints);
void fingerprints_release(struct fingerprints *fingerprints);

static inline const uint64_t *fingerprints_samples(const struct fingerprints *fingerprints,
                                                   size_t region)
{
    return fingerprints->samples + region * fingerprints->sample_count;
}

static inline size_t region_index(const struct dump *dump, const struct region *region)
{
    return (size_t)(region - dump->regions.items);
}

static inline uint64_t region_chunk_count(const struct region *region)
{
    return (region->bytes.size + REGION_CHUNK_SIZE - 1) / REGION_CHUNK_SIZE;
}

/* Where in the dump a region's chunk lies. */
static inline struct extent region_chunk(const struct region *region, uint64_t chunk)
{
    const uint64_t offset = chunk * REGION_CHUNK_SIZE;
    return (struct extent){region->bytes.offset + offset,
                           min_u64(REGION_CHUNK_SIZE, region->bytes.size - offset)};
}

/* The sum of the sizes of the dump's regions. */
uint64_t dump_memory_size(const struct dump *dump);
