/*
 * Works out which region of run A is which region of run B. The order and the addresses of regions
 * change between runs, so the evidence is their contents and what points to them.
 */
#pragma once

#include "diff/fingerprint.h"

#define UNPAIRED UINT32_MAX

/* Two addresses that play the same part in their runs, such as the values of one parameter. */
struct anchor {
    uint64_t a, b;
};

typedef VECTOR(struct anchor) anchor_list;

struct pairing {
    const struct fingerprints *a, *b;
    uint32_t *partner_of_a, *partner_of_b; /* by region index: the partner's index, or UNPAIRED */
    /* For each region of A: another region of B would have fitted about as well. */
    bool *guessed;
    struct map shifts; /* the set of distances by which surely paired regions moved */
};

/* Pairs regions of equal size. The fingerprints must outlive `pairing`. */
struct error *pairing_find(const struct fingerprints *a, const struct fingerprints *b,
                           const anchor_list *anchors, struct pairing *pairing);
void pairing_release(struct pairing *pairing);

/* Returns the address of region `b` of B minus that of region `a` of A. */
uint64_t pairing_shift(const struct pairing *pairing, size_t a, size_t b);

/* Whether both regions were paired by guess, and pairing them with each other is no worse. */
bool pairing_could_be(const struct pairing *pairing, size_t a, size_t b);
