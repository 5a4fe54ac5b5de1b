/*
 * Compares a replay with the registers that the dump recorded, at each point where the warp may
 * have stopped.
 */
#pragma once

#include "replay/warp.h"

#define MOST_RETURNS 64

/* One lane's recorded state, and how the replay matched it. Passes count for the whole warp. */
struct lane_check {
    uint64_t stop;                     /* its PC */
    uint32_t recorded[REGISTER_SLOTS]; /* its registers */
    bool held[REGISTER_SLOTS];         /* which of them the dump has */

    /* The unknown value that every match found in each register. */
    uint32_t origins[REGISTER_SLOTS];
    size_t fewest_passes, most_passes;   /* the passes made by the first match, and by the last */
    size_t words_stored;                 /* how many words the warp had stored at the last match */
    unsigned matches, tries_since_match; /* comparisons since the first match */
    bool refuted;                        /* the lane came to its PC with different registers */
    bool open_ended;                     /* the lane still matched when the comparisons ended */
};

struct check {
    lane_set present; /* lanes in the dump; the others have exited */
    lane_set active;  /* lanes to which the dump's uniform registers apply */
    lane_set settled; /* lanes of which a longer run would show nothing new */
    struct lane_check lanes[WARP_LANES + 1];
    uint64_t calls[MOST_RETURNS]; /* the call instructions in the lanes' backtraces */
    size_t call_count;
    size_t shared_since; /* memory.shared_since at the last match */

    /* For each lane, a value from memory that differed when nothing but such values did. */
    struct value doubted[WARP_LANES];
};

/*
 * Reads the recorded lanes of `place->warp`, if there is such a warp. `*usable` is false if there
 * are none, or if they contradict the launch.
 */
struct error *check_read(struct check *check, const struct place *place, struct warp *warp,
                         bool *usable);

/* Forgets what a run found. */
void check_reset(struct check *check);

/*
 * Compares a lane with the dump, and returns whether it may have stopped in this state. If
 * `effects` is NULL, the lane is at its recorded PC. Otherwise it may get there by a path that the
 * replay does not follow, and the registers in `effects` are not compared.
 */
bool check_compare(struct check *check, const struct warp *warp, unsigned lane,
                   const struct effects *effects, size_t passes);

/*
 * Counts a match without comparing anything, because the lane may have left here on a path that
 * cannot be checked.
 */
void check_admit(struct check *check, const struct warp *warp, unsigned lane, size_t passes);

/* Gives the graph's unknown values the bits that the dump's registers show, and propagates them. */
struct error *check_learn(const struct check *check, struct warp *warp);

/* Gives an unknown value the bits that it was found to have. Call check_learn to propagate them. */
void graph_teach(struct graph *graph, struct value value, uint32_t bits);
