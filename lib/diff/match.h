/*
 * The steps of pairing_find and their helpers. Each step pairs only regions that are still
 * unpaired. The arguments `a` and `b` of type size_t are indexes of regions in dumps A and B.
 */
#pragma once

#include "diff/pairing.h"

#define LIKENESS_FULL 1000
#define LIKENESS_HIGH (LIKENESS_FULL / 3)

/* Pairs regions whose contents each dump holds just once. */
struct error *match_unique_contents(struct pairing *pairing);

/* Pairs the regions that an anchor leads into at the same offset. */
struct error *match_anchors(struct pairing *pairing, const anchor_list *anchors);

/* Pairs similar regions that share a sample, such as an id, that no other has at that place. */
struct error *match_unique_samples(struct pairing *pairing);

/* Pairs regions of equal contents by the pointers from and to regions that are already paired. */
struct error *match_by_pointers(struct pairing *pairing);

/* Pairs the remaining regions of each size, the most similar first. Only this step guesses. */
struct error *match_by_likeness(struct pairing *pairing);

/* Scores two regions of equal size from 0, for nothing in common, to LIKENESS_FULL. */
unsigned regions_likeness(const struct pairing *pairing, size_t a, size_t b);

void pairing_join(struct pairing *pairing, size_t a, size_t b, bool guessed);

/* Pairs two regions beyond doubt, and adds the distance between them to `pairing->shifts`. */
struct error *pairing_join_surely(struct pairing *pairing, size_t a, size_t b);

static inline bool both_unpaired(const struct pairing *pairing, size_t a, size_t b)
{
    return pairing->partner_of_a[a] == UNPAIRED && pairing->partner_of_b[b] == UNPAIRED;
}

static inline bool same_contents(const struct pairing *pairing, size_t a, size_t b)
{
    return hash128_equal(pairing->a->regions[a].hash, pairing->b->regions[b].hash);
}

struct keyed_region {
    uint64_t size;
    struct hash128 key;
    uint32_t index;
};

/* The unpaired regions of one dump that have the same size and key, in order of address. */
struct region_group {
    const struct keyed_region *items;
    size_t count;
};

struct grouping {
    void *context;
    /* Gives a region's key. If this is NULL, regions are grouped by size alone. */
    struct hash128 (*key)(void *context, const struct fingerprints *fingerprints, size_t region);
    struct error *(*match)(void *context, struct region_group a, struct region_group b);
};

/* Calls `match` for each size and key that unpaired regions of both dumps have. */
struct error *match_groups(const struct pairing *pairing, const struct grouping *grouping);

/* The key that groups regions of equal contents. */
struct hash128 key_of_contents(void *context, const struct fingerprints *fingerprints,
                               size_t region);
