/* Pairs regions by contents or samples that occur only once in each dump. */
#include "diff/match.h"

static struct error *join_if_unique(void *context, struct region_group a, struct region_group b)
{
    struct pairing *pairing = context;
    const bool unique = a.count == 1 && b.count == 1 && pairing->a->regions[a.items->index].nonzero;
    return unique ? pairing_join_surely(pairing, a.items->index, b.items->index) : NULL;
}

struct error *match_unique_contents(struct pairing *pairing)
{
    return match_groups(pairing, &(struct grouping){pairing, key_of_contents, join_if_unique});
}

/* The regions of the other dump with which a region shares a unique sample. */
struct vote {
    enum {
        VOTES_NONE,
        VOTES_AGREE,
        VOTES_CONFLICT
    } state;
    uint32_t partner;
};

struct sample_votes {
    size_t sample; /* the index of the sample that is being voted on */
    struct vote *of_a, *of_b;
};

static struct hash128 key_of_sample(void *context, const struct fingerprints *fingerprints,
                                    size_t region)
{
    const struct sample_votes *votes = context;
    return map_key(fingerprints_samples(fingerprints, region)[votes->sample], 0);
}

static void add_vote(struct vote *vote, uint32_t partner)
{
    if (vote->state == VOTES_NONE)
        *vote = (struct vote){VOTES_AGREE, partner};
    else if (vote->partner != partner)
        vote->state = VOTES_CONFLICT;
}

static struct error *vote_if_unique(void *context, struct region_group a, struct region_group b)
{
    const struct sample_votes *votes = context;
    if (a.count == 1 && b.count == 1 && a.items->key.low) {
        add_vote(&votes->of_a[a.items->index], b.items->index);
        add_vote(&votes->of_b[b.items->index], a.items->index);
    }
    return NULL;
}

struct error *match_unique_samples(struct pairing *pairing)
{
    OWNED(free) struct vote *of_a = NULL;
    OWNED(free) struct vote *of_b = NULL;
    TRY(ALLOC(&of_a, pairing->a->dump->regions.count));
    TRY(ALLOC(&of_b, pairing->b->dump->regions.count));
    struct sample_votes votes = {.of_a = of_a, .of_b = of_b};
    for (; votes.sample < pairing->a->sample_count; votes.sample++)
        TRY(match_groups(pairing, &(struct grouping){&votes, key_of_sample, vote_if_unique}));
    for (size_t a = 0; a < pairing->a->dump->regions.count; a++) {
        const uint32_t b = of_a[a].partner;
        if (of_a[a].state == VOTES_AGREE && of_b[b].state == VOTES_AGREE &&
            regions_likeness(pairing, a, b) >= LIKENESS_HIGH)
            pairing_join(pairing, a, b, false);
    }
    return NULL;
}
