#include "diff/pairing.h"

/* Regions are weighed against each other in batches, which keeps the work linear. */
#define BATCH 256

/* What the driver maps but does not dump lies this near to what it dumps, and moves with it. */
#define NEIGHBOURHOOD GIB(4)

enum {
    SCORE_BOTH_EMPTY = LIKENESS_FULL / 10,
    SCORE_KNOWN_SHIFT = LIKENESS_FULL / 6,
    SCORE_NEAR = LIKENESS_FULL / 3,
    SCORE_IDENTICAL = 2 * LIKENESS_FULL,
};

/* In place of a band of samples: all of a region's contents. */
#define WHOLE SURVEY_BANDS

/* An unpaired region. */
struct single {
    uint64_t size;
    struct hash128 hash;
    uint32_t index;
};

typedef VECTOR(struct single) single_list;

struct candidate {
    uint32_t a, b;
    unsigned score, distance; /* between their ranks in order of address */
};

static const struct region *region_of(const struct survey *survey, size_t index)
{
    return &survey->dump->regions.items[index];
}

static struct hash128 shift_key(const struct pairing *pairing, size_t a, size_t b)
{
    return map_key(region_of(pairing->b, b)->address - region_of(pairing->a, a)->address, 0);
}

static bool both_single(const struct pairing *pairing, size_t a, size_t b)
{
    return pairing->partner_of_a[a] == UNPAIRED && pairing->partner_of_b[b] == UNPAIRED;
}

static bool identical(const struct pairing *pairing, size_t a, size_t b)
{
    return hash128_equal(pairing->a->regions[a].hash, pairing->b->regions[b].hash);
}

static void join(struct pairing *pairing, size_t a, size_t b)
{
    pairing->partner_of_a[a] = (uint32_t)b;
    pairing->partner_of_b[b] = (uint32_t)a;
}

static struct error *join_surely(struct pairing *pairing, size_t a, size_t b)
{
    join(pairing, a, b);
    return map_put(&pairing->shifts, shift_key(pairing, a, b), 0);
}

static struct error *list_singles(const struct survey *survey, const uint32_t *partners,
                                  size_t band, single_list *singles)
{
    for (uint32_t i = 0; i < survey->dump->regions.count; i++)
        if (partners[i] == UNPAIRED)
            TRY(VECTOR_PUSH(singles, (struct single){region_of(survey, i)->bytes.size,
                                                     band == WHOLE ? survey->regions[i].hash
                                                                   : survey_band(survey, i, band),
                                                     i}));
    return NULL;
}

static int compare_contents(const void *a, const void *b)
{
    const struct single *left = a, *right = b;
    return compare_u64(left->hash.low, right->hash.low)
               ?: compare_u64(left->hash.high, right->hash.high);
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_u64(((const struct single *)a)->size, ((const struct single *)b)->size);
}

typedef int comparison(const void *a, const void *b);

static int compare_then_by_address(const void *a, const void *b, void *first)
{
    return (*(comparison **)first)(a, b)
               ?: compare_u64(((const struct single *)a)->index, ((const struct single *)b)->index);
}

/* Singles that a comparison finds equal, in order of address. */
struct group {
    const struct single *items;
    size_t count;
};

typedef struct error *group_matcher(struct pairing *pairing, struct group a, struct group b);

static struct group group_at(const single_list *singles, size_t first, comparison *compare)
{
    struct group group = {&singles->items[first], 1};
    while (first + group.count < singles->count && !compare(group.items, group.items + group.count))
        group.count++;
    return group;
}

static struct error *match_groups(struct pairing *pairing, size_t band, comparison *compare,
                                  group_matcher *match)
{
    SCOPED(vector_release) single_list a = {0};
    SCOPED(vector_release) single_list b = {0};
    TRY(list_singles(pairing->a, pairing->partner_of_a, band, &a));
    TRY(list_singles(pairing->b, pairing->partner_of_b, band, &b));
    if (!a.count || !b.count)
        return NULL;
    qsort_r(a.items, a.count, sizeof *a.items, compare_then_by_address, &compare);
    qsort_r(b.items, b.count, sizeof *b.items, compare_then_by_address, &compare);
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        const int order = compare(&a.items[i], &b.items[j]);
        const struct group left = order <= 0 ? group_at(&a, i, compare) : (struct group){0};
        const struct group right = order >= 0 ? group_at(&b, j, compare) : (struct group){0};
        if (!order)
            TRY(match(pairing, left, right));
        i += left.count;
        j += right.count;
    }
    return NULL;
}

/* Contents that each run holds just once leave no doubt. */
static struct error *match_unique(struct pairing *pairing, struct group a, struct group b)
{
    const bool unique = a.count == 1 && b.count == 1 && pairing->a->regions[a.items->index].nonzero;
    return unique ? join_surely(pairing, a.items->index, b.items->index) : NULL;
}

static struct error *match_anchor(struct pairing *pairing, struct anchor anchor)
{
    const struct region *left = dump_region_at(pairing->a->dump, anchor.a);
    const struct region *right = dump_region_at(pairing->b->dump, anchor.b);
    if (!left || !right || left->bytes.size != right->bytes.size ||
        anchor.a - left->address != anchor.b - right->address)
        return NULL;
    const size_t a = region_index(pairing->a->dump, left),
                 b = region_index(pairing->b->dump, right);
    return both_single(pairing, a, b) ? join_surely(pairing, a, b) : NULL;
}

static unsigned score(const struct pairing *pairing, size_t a, size_t b)
{
    const unsigned moved_alike =
        map_has(&pairing->shifts, shift_key(pairing, a, b)) ? SCORE_KNOWN_SHIFT : 0;
    if (identical(pairing, a, b))
        return moved_alike + (pairing->a->regions[a].nonzero ? SCORE_IDENTICAL : SCORE_BOTH_EMPTY);
    return moved_alike + survey_likeness(pairing->a, a, pairing->b, b);
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    return compare_u64(right->score, left->score)
               ?: compare_u64(left->distance, right->distance)
                      ?: compare_u64(left->a, right->a) ?: compare_u64(left->b, right->b);
}

/* The likeliest pairs are made first, until one side has run out. */
static struct error *match_batch(struct pairing *pairing, struct group a, struct group b)
{
    OWNED(free) struct candidate *candidates = NULL;
    const size_t count = a.count * b.count;
    TRY(ALLOC(&candidates, count));
    for (size_t n = 0; n < count; n++) {
        const size_t i = n / b.count, j = n % b.count;
        const uint32_t left = a.items[i].index, right = b.items[j].index;
        candidates[n] = (struct candidate){left, right, score(pairing, left, right),
                                           (unsigned)(i > j ? i - j : j - i)};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (const struct candidate *best = candidates; best < candidates + count; best++) {
        if (!both_single(pairing, best->a, best->b))
            continue;
        join(pairing, best->a, best->b);
        pairing->guessed[best->a] =
            !map_has(&pairing->shifts, shift_key(pairing, best->a, best->b));
    }
    return NULL;
}

static struct group batch_of(struct group group, size_t first)
{
    return (struct group){group.items + first, min_u64(BATCH, group.count - first)};
}

static struct error *match_alike(struct pairing *pairing, struct group a, struct group b)
{
    for (size_t first = 0; first < a.count && first < b.count; first += BATCH)
        TRY(match_batch(pairing, batch_of(a, first), batch_of(b, first)));
    return NULL;
}

/* Thins out a crowd of equal regions, so that the others are not split over batches. */
static struct error *match_crowd(struct pairing *pairing, struct group a, struct group b)
{
    for (size_t i = 0; i + BATCH / 4 < min_u64(a.count, b.count); i++) {
        join(pairing, a.items[i].index, b.items[i].index);
        pairing->guessed[a.items[i].index] = true;
    }
    return NULL;
}

/* Likewise takes out the regions that alone agree in a band, and are much alike. */
static struct error *match_near(struct pairing *pairing, struct group a, struct group b)
{
    if (a.count == 1 && b.count == 1 && a.items->size == b.items->size &&
        survey_likeness(pairing->a, a.items->index, pairing->b, b.items->index) >= SCORE_NEAR)
        join(pairing, a.items->index, b.items->index);
    return NULL;
}

static size_t count_singles(const struct pairing *pairing)
{
    size_t count = 0;
    for (size_t i = 0; i < pairing->a->dump->regions.count; i++)
        count += pairing->partner_of_a[i] == UNPAIRED;
    return count;
}

static struct error *start_unpaired(const struct survey *survey, uint32_t **partners)
{
    const size_t count = survey->dump->regions.count;
    uint32_t *unpaired;
    TRY(ALLOC(&unpaired, count));
    for (size_t i = 0; i < count; i++)
        unpaired[i] = UNPAIRED;
    *partners = unpaired;
    return NULL;
}

struct error *pairing_find(const struct survey *a, const struct survey *b,
                           const anchor_list *anchors, struct pairing *pairing)
{
    *pairing = (struct pairing){.a = a, .b = b};
    TRY(start_unpaired(a, &pairing->partner_of_a) ?: start_unpaired(b, &pairing->partner_of_b));
    TRY(ALLOC(&pairing->guessed, a->dump->regions.count));
    TRY(match_groups(pairing, WHOLE, compare_contents, match_unique));
    VECTOR_EACH (anchor, anchors)
        TRY(match_anchor(pairing, *anchor));
    TRY(match_groups(pairing, WHOLE, compare_contents, match_crowd));
    for (size_t band = 0; band < SURVEY_BANDS && count_singles(pairing) > BATCH; band++)
        TRY(match_groups(pairing, band, compare_contents, match_near));
    return match_groups(pairing, WHOLE, compare_sizes, match_alike);
}

void pairing_release(struct pairing *pairing)
{
    free(pairing->partner_of_a);
    free(pairing->partner_of_b);
    free(pairing->guessed);
    map_release(&pairing->shifts);
}

static bool moves_with(const struct pairing *pairing, size_t region, uint64_t a, uint64_t b)
{
    const uint32_t partner = pairing->partner_of_a[region];
    return partner != UNPAIRED && shift_key(pairing, region, partner).low == b - a;
}

/* Where equal regions were paired by guess, a pointer may follow any of them. */
static bool maps_to_twin(const struct pairing *pairing, const struct region *left, uint64_t a,
                         const struct region *right, uint64_t b)
{
    const size_t i = region_index(pairing->a->dump, left),
                 j = region_index(pairing->b->dump, right);
    const uint32_t rival = pairing->partner_of_b[j];
    return pairing->guessed[i] && rival != UNPAIRED && pairing->guessed[rival] &&
           identical(pairing, i, j) && a - left->address == b - right->address;
}

bool pairing_maps(const struct pairing *pairing, uint64_t a, uint64_t b)
{
    const struct dump *dump = pairing->a->dump;
    const struct region *regions = dump->regions.items;
    if (!dump->regions.count)
        return false;
    /* Most words that are data fail this first, cheap test. */
    const uint64_t top = region_end(&regions[dump->regions.count - 1]);
    if (a > top && a - top >= NEIGHBOURHOOD)
        return false;
    const struct region *left = dump_region_at(dump, a);
    const struct region *right = dump_region_at(pairing->b->dump, b);
    const size_t rank = VECTOR_RANK(&dump->regions, address, a);
    if (left && (moves_with(pairing, rank - 1, a, b) ||
                 (right && maps_to_twin(pairing, left, a, right, b))))
        return true;
    const struct region *before = dump_region_at(dump, a - 1);
    if (before && moves_with(pairing, region_index(dump, before), a, b))
        return true;
    if (left || right)
        return false;
    return (rank && a - region_end(&regions[rank - 1]) < NEIGHBOURHOOD &&
            moves_with(pairing, rank - 1, a, b)) ||
           (rank < dump->regions.count && regions[rank].address - a < NEIGHBOURHOOD &&
            moves_with(pairing, rank, a, b));
}
