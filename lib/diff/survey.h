/*
 * One pass over a dump's global memory that keeps a little of each region: enough to recognise it
 * in another run, and to skip the stretches that are equal there.
 */
#pragma once

#include "base/progress.h"
#include "dump/dump.h"

#define SURVEY_CHUNK_SIZE MIB(1)
#define LIKENESS_FULL 1000

struct region_survey {
    struct hash128 hash;
    size_t first_chunk;
    bool nonzero;
    bool holds_launch;       /* a copy of some launch's bank 0 lies in it */
    bool holds_print_record; /* it starts as the buffer of printf and assert does */
};

struct survey {
    const struct dump *dump;
    struct region_survey *regions; /* in step with the dump's */
    struct hash128 *chunks;
    uint64_t *samples; /* `sample_count` words for each region */
    size_t sample_count;
};

/* Surveys can be compared if they were given the same `most_regions`. */
struct error *survey_take(const struct dump *dump, size_t most_regions,
                          struct progress_part *progress, struct survey *survey);
void survey_release(struct survey *survey);

/* For regions of one size: from 0, nothing in common, to LIKENESS_FULL. */
unsigned survey_likeness(const struct survey *a, size_t region_a, const struct survey *b,
                         size_t region_b);

/*
 * A hash of the upper bytes of one band of a region's samples. Regions that are much alike tend to
 * agree in some band, and others in none.
 */
#define SURVEY_BANDS 16
struct hash128 survey_band(const struct survey *survey, size_t region, size_t band);

static inline uint64_t survey_chunk_count(const struct region *region)
{
    return (region->bytes.size + SURVEY_CHUNK_SIZE - 1) / SURVEY_CHUNK_SIZE;
}

/* Where in the dump a region's chunk lies. */
static inline struct extent survey_chunk(const struct region *region, uint64_t chunk)
{
    const uint64_t offset = chunk * SURVEY_CHUNK_SIZE;
    return (struct extent){region->bytes.offset + offset,
                           min_u64(SURVEY_CHUNK_SIZE, region->bytes.size - offset)};
}

/* The sum of the sizes of the dump's regions. */
uint64_t dump_memory_size(const struct dump *dump);
