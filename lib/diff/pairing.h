/* Which region of one run is which of another. Their order and addresses change between runs. */
#pragma once

#include "diff/survey.h"

#define UNPAIRED UINT32_MAX

/* Two addresses that play the same part in their runs, such as the values of one parameter. */
struct anchor {
    uint64_t a, b;
};

typedef VECTOR(struct anchor) anchor_list;

struct pairing {
    const struct survey *a, *b;
    uint32_t *partner_of_a, *partner_of_b; /* by the index of a region */
    bool *guessed;     /* of A's regions: another of B's would have done as well */
    struct map shifts; /* how far the regions have moved whose pairing is sure */
};

/* Only regions of one size are paired. */
struct error *pairing_find(const struct survey *a, const struct survey *b,
                           const anchor_list *anchors, struct pairing *pairing);
void pairing_release(struct pairing *pairing);

/* Whether `a` and `b` point to the same place in paired regions, or just outside them. */
bool pairing_maps(const struct pairing *pairing, uint64_t a, uint64_t b);

static inline size_t region_index(const struct dump *dump, const struct region *region)
{
    return (size_t)(region - dump->regions.items);
}
