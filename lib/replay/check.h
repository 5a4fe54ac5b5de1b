/*
 * Compares a replay with the registers that the dump recorded, wherever the warp may have stopped.
 */
#pragma once

#include "replay/warp.h"

#define MOST_RETURNS 64

/* What one lane's registers say. Passes are counted for the whole warp. */
struct lane_check {
    uint64_t stop;                       /* its PC */
    uint32_t recorded[REGISTER_SLOTS];   /* its registers */
    bool held[REGISTER_SLOTS];           /* which of them the dump has */
    uint32_t origins[REGISTER_SLOTS];    /* of unknown values that all matches found there */
    size_t fewest_passes, most_passes;   /* of any match */
    size_t words_stored;                 /* by the warp, at the last match */
    unsigned matches, tries_since_match; /* since the first */
    bool refuted;                        /* it ran to its PC, with other registers */
    bool open_ended;                     /* it was still matching when we gave up */
};

struct check {
    lane_set present; /* in the dump; the others have exited */
    lane_set active;  /* their uniform registers are the dump's */
    lane_set settled; /* running on will tell no more of them */
    struct lane_check lanes[WARP_LANES + 1];
    uint64_t calls[MOST_RETURNS]; /* that the lanes are in */
    size_t call_count;
    size_t shared_since; /* see struct memory; as it was at the last match */

    /* Values from memory that alone kept a lane from matching. */
    struct value doubted[WARP_LANES];
};

/* Of `place->warp`, if there is one. False in `*usable` if its lanes contradict the launch. */
struct error *check_read(struct check *check, const struct place *place, struct warp *warp,
                         bool *usable);

/* Forgets what a run found. */
void check_reset(struct check *check);

/*
 * The lane is at its PC or, with `effects`, may come there by a way that we do not follow. Returns
 * whether it may have stopped so.
 */
bool check_compare(struct check *check, const struct warp *warp, unsigned lane,
                   const struct effects *effects, size_t passes);

/* The lane may have gone off here, to where nothing can be compared. */
void check_admit(struct check *check, const struct warp *warp, unsigned lane, size_t passes);

/* Gives unknown values of the graph what the dump holds of them, and works out what follows. */
struct error *check_learn(const struct check *check, struct warp *warp);

/* Gives an unknown value the bits that it was found to have. check_learn works out what follows. */
void graph_teach(struct graph *graph, struct value value, uint32_t bits);
