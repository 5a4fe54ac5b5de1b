/* Compares paired regions element by element, reading only the chunks whose hashes differ. */
#include "diff/chunk.h"

#include "base/pipeline.h"

struct memory_walk {
    struct comparison *comparison;
    size_t next_region;
    uint64_t next_chunk;
    struct diff_region region; /* the pair that is being reported, if `region.a` is set */
    struct diff_run run;       /* the run being built; its count is 0 if there is none */
};

static const struct region *region_of(const struct comparison *comparison, size_t side, size_t in_a)
{
    const size_t index = side == A ? in_a : comparison->pairing.partner_of_a[in_a];
    return &comparison->sides[side].dump->regions.items[index];
}

static bool chunk_differs(const struct comparison *comparison, size_t region, uint64_t chunk)
{
    const struct fingerprints *a = &comparison->sides[A].fingerprints,
                              *b = &comparison->sides[B].fingerprints;
    const uint32_t partner = comparison->pairing.partner_of_a[region];
    return partner != UNPAIRED &&
           !hash128_equal(a->chunks[a->regions[region].first_chunk + chunk],
                          b->chunks[b->regions[partner].first_chunk + chunk]);
}

static struct error *next_pair(void *context, void *job, bool *ended)
{
    struct memory_walk *walk = context;
    const struct comparison *comparison = walk->comparison;
    struct chunk_pair *pair = job;
    for (; walk->next_region < comparison->sides[A].dump->regions.count; walk->next_region++) {
        const struct region *region = region_of(comparison, A, walk->next_region);
        while (walk->next_chunk < region_chunk_count(region)) {
            const uint64_t chunk = walk->next_chunk++;
            if (!chunk_differs(comparison, walk->next_region, chunk))
                continue;
            pair->index = walk->next_region;
            pair->regions[A] = region;
            pair->regions[B] = region_of(comparison, B, pair->index);
            pair->offset = chunk * REGION_CHUNK_SIZE;
            pair->size = region_chunk(region, chunk).size;
            return NULL;
        }
        walk->next_chunk = 0;
    }
    *ended = true;
    return NULL;
}

static struct error *read_pair(void *walk, void *pair, unsigned worker)
{
    return chunk_read(((const struct memory_walk *)walk)->comparison, pair);
}

static struct error *find_noise(void *walk, void *pair, unsigned worker)
{
    return chunk_find_noise(((const struct memory_walk *)walk)->comparison, pair);
}

static struct error *tally_pair(void *walk, void *pair, unsigned worker)
{
    chunk_tally(((const struct memory_walk *)walk)->comparison, pair);
    return NULL;
}

static struct error *close_region(struct memory_walk *walk)
{
    const uint64_t changed = walk->region.tally.changed;
    TRY(run_close(walk->comparison, &walk->region, &walk->run));
    walk->comparison->totals->differences[ASPECT_MEMORY] += changed;
    return changed ? COMPARISON_NOTIFY(walk->comparison, region, &walk->region) : NULL;
}

static struct error *report_pair(void *context, void *job, unsigned worker)
{
    struct memory_walk *walk = context;
    struct comparison *comparison = walk->comparison;
    const struct chunk_pair *pair = job;
    if (walk->region.a != pair->regions[A]) {
        TRY(close_region(walk));
        walk->region = (struct diff_region){
            .a = pair->regions[A],
            .b = pair->regions[B],
            .pairing_guessed = comparison->pairing.guessed[pair->index],
        };
    }
    tally_merge(&walk->region.tally, &pair->tally);
    if (comparison->request->listener.run)
        TRY(chunk_list_runs(comparison, pair, &walk->region, &walk->run));
    return progress_advance(&comparison->progress, pair->size);
}

static uint64_t differing_size(const struct comparison *comparison)
{
    uint64_t size = 0;
    for (size_t i = 0; i < comparison->sides[A].dump->regions.count; i++) {
        const struct region *region = region_of(comparison, A, i);
        for (uint64_t chunk = 0; chunk < region_chunk_count(region); chunk++)
            size += chunk_differs(comparison, i, chunk) ? region_chunk(region, chunk).size : 0;
    }
    return size;
}

static uint64_t paired_size(const struct comparison *comparison)
{
    uint64_t size = 0;
    for (size_t i = 0; i < comparison->sides[A].dump->regions.count; i++)
        if (comparison->pairing.partner_of_a[i] != UNPAIRED)
            size += region_of(comparison, A, i)->bytes.size;
    return size;
}

struct error *compare_memory(struct comparison *comparison)
{
    if (comparison->memory_skip_reason)
        return comparison_skip(comparison, ASPECT_MEMORY, comparison->memory_skip_reason);
    struct memory_walk walk = {.comparison = comparison};
    comparison->progress.total += differing_size(comparison);
    TRY(pipeline_run(&(struct pipeline){
        .context = &walk,
        .threads = comparison->request->work->threads,
        .job_size = sizeof(struct chunk_pair),
        .job_memory = SIDES * READER_MEMORY,
        .next = next_pair,
        .stages =
            {{false, read_pair}, {true, find_noise}, {false, tally_pair}, {true, report_pair}},
    }));
    TRY(close_region(&walk) ?: report_absent_memory(comparison));
    const struct short_text about =
        short_printf("%s%s", format_size(paired_size(comparison)).text,
                     comparison->buffer_pairs.list.count ? ", apart from the buffers" : "");
    return comparison_finish(comparison, ASPECT_MEMORY, about.text);
}
