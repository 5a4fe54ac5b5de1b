/* Compares one chunk of a pair of regions. The steps are declared in the order of their use. */
#pragma once

#include "diff/relocation.h"

/* Changes are classed as noise in words of this size, which is that of a pointer. */
#define WORD_SIZE 8

#define BLOCK_SIZE GUESS_BLOCK_SIZE

struct block_result {
    bool differs;        /* in any bit */
    bool may_hold_noise; /* if false, the block's entries in `noise` are not set */
    bool changed;        /* beyond noise and tolerance */
    bool sure;
    const struct element_type *type;
};

struct chunk_pair {
    size_t index; /* of A's region */
    const struct region *regions[SIDES];
    uint64_t offset, size; /* in the regions */
    struct tally tally;
    struct block_result blocks[REGION_CHUNK_SIZE / BLOCK_SIZE];
    uint8_t noise[REGION_CHUNK_SIZE / WORD_SIZE]; /* an enum noise for each word */
    uint8_t data[SIDES][REGION_CHUNK_SIZE];       /* filled up with zeros to a whole block */
};

static inline size_t chunk_block_count(const struct chunk_pair *pair)
{
    return (pair->size + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

/* Reads both sides, and finds the blocks that differ. May run on any thread. */
struct error *chunk_read(const struct comparison *comparison, struct chunk_pair *pair);

/* Finds and counts the words that are noise. Only one thread may call this at a time. */
struct error *chunk_find_noise(struct comparison *comparison, struct chunk_pair *pair);

/* Gives each block that differs a type, and tallies the changes. May run on any thread. */
void chunk_tally(const struct comparison *comparison, struct chunk_pair *pair);

/*
 * Reports the chunk's runs to the listener, and counts them in `region`. The last run stays open in
 * `run`, because the next chunk may continue it. Only one thread may call this at a time.
 */
struct error *chunk_list_runs(struct comparison *comparison, const struct chunk_pair *pair,
                              struct diff_region *region, struct diff_run *run);

/* Tells the listener of the open run, if there is one. */
struct error *run_close(struct comparison *comparison, struct diff_region *region,
                        struct diff_run *run);
