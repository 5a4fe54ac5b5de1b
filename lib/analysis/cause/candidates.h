/*
 * Picks the access that raised a fault. The driver marks every lane of a faulting warp, so any
 * access that is not known to be valid is a candidate. A candidate is picked only if the dump
 * allows no other answer: see doc/internals/inference.md.
 */
#pragma once

#include "analysis/cause/lane_access.h"

struct candidate {
    bool found;
    struct lane_access access;
    size_t pass;
};

/*
 * A running summary of the candidates. The caller sets the members up to `pointer`, zeroes the
 * rest, and then calls candidates_add.
 */
struct candidates {
    const struct address_rules *rules;
    struct bytes params;
    bool absent_is_unmapped; /* an address that the dump lacks was not mapped */
    bool incomplete;         /* the warp may have made accesses that were not added */
    bool stale;              /* the added accesses may have come after the fault */
    /*
     * The pointer that all the accesses were computed from, or 0. If most accesses lie in the
     * pointer's page and the rest in a later page, the rest are invalid whether the buffer is too
     * short or was freed.
     */
    uint64_t pointer;

    size_t count, beside_pointer;
    bool any_good;
    bool settled; /* later passes cannot change `faulting` */
    bool any_unknown;
    bool spaces_differ;
    uint64_t low, high;
    struct candidate first, last; /* `last` is the first candidate of the last pass */
    struct candidate first_certain, lowest_certain, highest_certain, faulting;
};

/*
 * Adds the accesses that `lanes` made in one pass. Passes must be added in the order in which the
 * warp made them.
 */
void candidates_add(struct candidates *candidates, const struct warp_accesses *warp, uint32_t lanes,
                    size_t pass);

/* The access that faulted; `found` is false if that cannot be told. */
struct candidate candidates_find_faulting(const struct candidates *candidates);

/* Whether the bad address must lie from `low` to `high`. */
bool candidates_have_range(const struct candidates *candidates);
