/* Pairs regions by how alike their samples are. */
#include "diff/match.h"

/* Regions are weighed against each other in batches, which keeps the work linear. */
#define BATCH 256

/* A band is a few neighbouring samples. */
#define BANDS 16
#define BAND_SAMPLES 8

enum {
    LIKENESS_BOTH_EMPTY = LIKENESS_FULL / 10,
    LIKENESS_IDENTICAL = 2 * LIKENESS_FULL,
    /* A pair is a guess unless it is more alike than any of its rivals by this much. */
    CLEAR_LEAD = LIKENESS_FULL / 8,
    BONUS_KNOWN_SHIFT = LIKENESS_FULL / 6,
};

/* Numbers that have changed a little keep their upper bytes, so samples are compared by byte. */
unsigned regions_likeness(const struct pairing *pairing, size_t a, size_t b)
{
    const uint64_t *left = fingerprints_samples(pairing->a, a);
    const uint64_t *right = fingerprints_samples(pairing->b, b);
    unsigned shared = 0, possible = 0;
    for (size_t i = 0; i < pairing->a->sample_count; i++) {
        possible += left[i] || right[i];
        shared += left[i] && right[i];
        for (uint64_t x = left[i], y = right[i]; x | y; x >>= 8, y >>= 8) {
            const bool counts = (uint8_t)(x | y);
            possible += counts;
            shared += counts && (uint8_t)x == (uint8_t)y;
        }
    }
    return possible ? LIKENESS_FULL * shared / possible : 0;
}

struct candidate {
    uint32_t i, j; /* places in the two batches, which are in order of address */
    unsigned score;
};

static uint32_t rank_distance(const struct candidate *candidate)
{
    return candidate->i > candidate->j ? candidate->i - candidate->j : candidate->j - candidate->i;
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    return compare_u64(right->score, left->score)
               ?: compare_u64(rank_distance(left), rank_distance(right))
                      ?: compare_u64(left->i, right->i) ?: compare_u64(left->j, right->j);
}

struct batch {
    struct region_group a, b;
    bool partial; /* there are rivals in other batches */
    uint16_t likeness[BATCH][BATCH];
    struct candidate candidates[BATCH * BATCH];
};

static void weigh(const struct pairing *pairing, struct batch *batch, uint32_t i, uint32_t j)
{
    const uint32_t a = batch->a.items[i].index, b = batch->b.items[j].index;
    const unsigned likeness = !same_contents(pairing, a, b)    ? regions_likeness(pairing, a, b)
                              : pairing->a->regions[a].nonzero ? LIKENESS_IDENTICAL
                                                               : LIKENESS_BOTH_EMPTY;
    const bool known_shift = map_has(&pairing->shifts, map_key(pairing_shift(pairing, a, b), 0));
    batch->likeness[i][j] = (uint16_t)likeness;
    batch->candidates[i * batch->b.count + j] =
        (struct candidate){i, j, likeness + (known_shift ? BONUS_KNOWN_SHIFT : 0)};
}

/*
 * Whether another region fits either side of `pair` about as well. A region that is already paired
 * beyond doubt does not count.
 */
static bool has_close_rival(const struct pairing *pairing, const struct batch *batch,
                            const struct candidate *pair)
{
    const int close = batch->likeness[pair->i][pair->j] - CLEAR_LEAD;
    for (size_t i = 0; i < batch->a.count; i++) {
        const uint32_t a = batch->a.items[i].index;
        if (i != pair->i && batch->likeness[i][pair->j] > close &&
            (pairing->partner_of_a[a] == UNPAIRED || pairing->guessed[a]))
            return true;
    }
    for (size_t j = 0; j < batch->b.count; j++) {
        const uint32_t a = pairing->partner_of_b[batch->b.items[j].index];
        if (j != pair->j && batch->likeness[pair->i][j] > close &&
            (a == UNPAIRED || pairing->guessed[a]))
            return true;
    }
    return false;
}

/* The likeliest pairs are made first, until one side has run out. */
static void match_batch(struct pairing *pairing, struct batch *batch)
{
    const size_t count = batch->a.count * batch->b.count;
    for (uint32_t i = 0; i < batch->a.count; i++)
        for (uint32_t j = 0; j < batch->b.count; j++)
            weigh(pairing, batch, i, j);
    qsort(batch->candidates, count, sizeof *batch->candidates, compare_candidates);
    for (const struct candidate *best = batch->candidates; best < batch->candidates + count;
         best++) {
        const uint32_t a = batch->a.items[best->i].index, b = batch->b.items[best->j].index;
        if (both_unpaired(pairing, a, b))
            pairing_join(pairing, a, b, batch->partial || has_close_rival(pairing, batch, best));
    }
}

struct likeness_search {
    struct pairing *pairing;
    struct batch *batch;
    size_t band;
};

static struct region_group batch_of(struct region_group group, size_t first)
{
    return (struct region_group){group.items + first, min_u64(BATCH, group.count - first)};
}

static struct error *match_in_batches(void *context, struct region_group a, struct region_group b)
{
    const struct likeness_search *search = context;
    search->batch->partial = a.count > BATCH || b.count > BATCH;
    for (size_t first = 0; first < a.count && first < b.count; first += BATCH) {
        search->batch->a = batch_of(a, first);
        search->batch->b = batch_of(b, first);
        match_batch(search->pairing, search->batch);
    }
    return NULL;
}

/* Pairs all but a few of many equal regions, so that the others are not split over batches. */
static struct error *join_most_equals(void *pairing, struct region_group a, struct region_group b)
{
    for (size_t i = 0; i + BATCH / 4 < min_u64(a.count, b.count); i++)
        pairing_join(pairing, a.items[i].index, b.items[i].index, true);
    return NULL;
}

/*
 * Hashes the upper bytes of a band's samples. This is a locality-sensitive hash: similar regions
 * tend to agree in some band, and unrelated regions in none.
 */
static struct hash128 key_of_band(void *context, const struct fingerprints *fingerprints,
                                  size_t region)
{
    const struct likeness_search *search = context;
    const uint64_t *samples = fingerprints_samples(fingerprints, region);
    const size_t first = search->band * fingerprints->sample_count / BANDS;
    struct hash128 hash = {0};
    for (size_t i = first; i < first + BAND_SAMPLES && i < fingerprints->sample_count; i++)
        hash = hash128_chain_number(hash, samples[i] & UINT64_C(0xff000000ff000000));
    return hash;
}

static struct error *join_if_alone_and_alike(void *context, struct region_group a,
                                             struct region_group b)
{
    struct pairing *pairing = ((const struct likeness_search *)context)->pairing;
    if (a.count == 1 && b.count == 1 &&
        regions_likeness(pairing, a.items->index, b.items->index) >= LIKENESS_HIGH)
        pairing_join(pairing, a.items->index, b.items->index, false);
    return NULL;
}

static size_t count_unpaired(const struct pairing *pairing)
{
    size_t count = 0;
    for (size_t i = 0; i < pairing->a->dump->regions.count; i++)
        count += pairing->partner_of_a[i] == UNPAIRED;
    return count;
}

struct error *match_by_likeness(struct pairing *pairing)
{
    OWNED(free) struct batch *batch = NULL;
    TRY(ALLOC(&batch, 1));
    struct likeness_search search = {.pairing = pairing, .batch = batch};
    TRY(match_groups(pairing, &(struct grouping){pairing, key_of_contents, join_most_equals}));
    for (; search.band < BANDS && count_unpaired(pairing) > BATCH; search.band++)
        TRY(match_groups(pairing,
                         &(struct grouping){&search, key_of_band, join_if_alone_and_alike}));
    return match_groups(pairing, &(struct grouping){&search, NULL, match_in_batches});
}
