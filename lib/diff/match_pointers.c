/* Pairs regions by the addresses that lead to them: anchors, and pointers in memory. */
#include "diff/match.h"

/* Whether the anchor points to the same offset in two unpaired regions of equal size. */
static bool find_targets(const struct pairing *pairing, struct anchor anchor, size_t *a, size_t *b)
{
    const struct region *left = dump_region_at(pairing->a->dump, anchor.a);
    const struct region *right = dump_region_at(pairing->b->dump, anchor.b);
    if (!left || !right || left->bytes.size != right->bytes.size ||
        anchor.a - left->address != anchor.b - right->address)
        return false;
    *a = region_index(pairing->a->dump, left);
    *b = region_index(pairing->b->dump, right);
    return both_unpaired(pairing, *a, *b);
}

struct error *match_anchors(struct pairing *pairing, const anchor_list *anchors)
{
    size_t a, b;
    VECTOR_EACH (anchor, anchors)
        if (find_targets(pairing, *anchor, &a, &b))
            TRY(pairing_join_surely(pairing, a, b));
    return NULL;
}

struct region_links {
    bool has_equal; /* another unpaired region of its dump has the same contents */
    enum {
        REFERRERS_NONE,
        REFERRERS_ONE,
        REFERRERS_MANY
    } referrers;
    uint32_t referrer; /* the region that points into it, if there is just one */
};

struct pointer_walk {
    struct pairing *pairing;
    struct region_links *of_a, *of_b;
    VECTOR(uint32_t) pending; /* paired regions of A whose pointers are yet to be followed */
};

static void pointer_walk_release(struct pointer_walk *walk)
{
    free(walk->of_a);
    free(walk->of_b);
    free(walk->pending.items);
}

static struct region_pointer pointer_of(const struct fingerprints *fingerprints, size_t region,
                                        size_t number)
{
    return fingerprints->pointers.items[fingerprints->regions[region].first_pointer + number];
}

static struct error *find_referrers(const struct fingerprints *fingerprints,
                                    struct region_links **links)
{
    const struct dump *dump = fingerprints->dump;
    TRY(ALLOC(links, dump->regions.count));
    for (uint32_t region = 0; region < dump->regions.count; region++) {
        for (size_t i = 0; i < fingerprints->regions[region].pointer_count; i++) {
            const uint64_t address = pointer_of(fingerprints, region, i).address;
            struct region_links *target =
                *links + region_index(dump, dump_region_at(dump, address));
            const bool first = target->referrers == REFERRERS_NONE;
            if (first || target->referrer != region)
                target->referrers = first ? REFERRERS_ONE : REFERRERS_MANY;
            target->referrer = region;
        }
    }
    return NULL;
}

static struct error *visit_equal_regions(void *context, struct region_group a,
                                         struct region_group b)
{
    const struct pointer_walk *walk = context;
    for (size_t i = 0; i < a.count; i++)
        walk->of_a[a.items[i].index].has_equal = a.count > 1;
    for (size_t i = 0; i < b.count; i++)
        walk->of_b[b.items[i].index].has_equal = b.count > 1;
    /*
     * Regions of zeros are not paired by contents alone. But the last node of a list may be all
     * zeros, so a unique region is paired if something points to it in both runs.
     */
    if (a.count == 1 && b.count == 1 && walk->of_a[a.items->index].referrers &&
        walk->of_b[b.items->index].referrers)
        pairing_join(walk->pairing, a.items->index, b.items->index, false);
    return NULL;
}

static struct error *join_and_queue(struct pointer_walk *walk, size_t a, size_t b)
{
    pairing_join(walk->pairing, a, b, false);
    return VECTOR_PUSH(&walk->pending, (uint32_t)a);
}

/*
 * Pairs the regions that `a` and `b` point to from the same offset. A pointer may have changed
 * between the runs, so this pairs only targets that their contents cannot tell apart.
 */
static struct error *join_targets(struct pointer_walk *walk, size_t a, size_t b)
{
    const struct pairing *pairing = walk->pairing;
    for (size_t i = 0, j = 0;
         i < pairing->a->regions[a].pointer_count && j < pairing->b->regions[b].pointer_count;) {
        const struct region_pointer left = pointer_of(pairing->a, a, i);
        const struct region_pointer right = pointer_of(pairing->b, b, j);
        size_t target_a, target_b;
        if (left.offset == right.offset &&
            find_targets(pairing, (struct anchor){left.address, right.address}, &target_a,
                         &target_b) &&
            (walk->of_a[target_a].has_equal || walk->of_b[target_b].has_equal))
            TRY(join_and_queue(walk, target_a, target_b));
        i += left.offset <= right.offset;
        j += left.offset >= right.offset;
    }
    return NULL;
}

static struct error *join_referrers(struct pointer_walk *walk, size_t a, size_t b)
{
    const struct region_links *left = &walk->of_a[a], *right = &walk->of_b[b];
    if (left->referrers != REFERRERS_ONE || right->referrers != REFERRERS_ONE ||
        !both_unpaired(walk->pairing, left->referrer, right->referrer) ||
        !same_contents(walk->pairing, left->referrer, right->referrer))
        return NULL;
    return join_and_queue(walk, left->referrer, right->referrer);
}

struct error *match_by_pointers(struct pairing *pairing)
{
    SCOPED(pointer_walk_release) struct pointer_walk walk = {.pairing = pairing};
    TRY(find_referrers(pairing->a, &walk.of_a) ?: find_referrers(pairing->b, &walk.of_b));
    TRY(match_groups(pairing, &(struct grouping){&walk, key_of_contents, visit_equal_regions}));
    for (uint32_t a = 0; a < pairing->a->dump->regions.count; a++)
        if (pairing->partner_of_a[a] != UNPAIRED)
            TRY(VECTOR_PUSH(&walk.pending, a));
    while (walk.pending.count) {
        const uint32_t a = walk.pending.items[--walk.pending.count], b = pairing->partner_of_a[a];
        TRY(join_targets(&walk, a, b) ?: join_referrers(&walk, a, b));
    }
    return NULL;
}
