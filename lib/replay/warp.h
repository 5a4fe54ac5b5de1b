/* The state of a warp during a replay, with functions that read and write instruction operands. */
#pragma once

#include "replay/constants.h"
#include "replay/effects.h"
#include "replay/memory.h"

/* A bit for each lane. */
typedef uint32_t lane_set;

#define EACH_LANE_IN(lane, set)                                                \
    for (unsigned rest_##lane = (set), lane;                                   \
         rest_##lane && ((lane) = (unsigned)__builtin_ctz(rest_##lane), true); \
         rest_##lane &= rest_##lane - 1)

static inline lane_set lane_bit(unsigned lane)
{
    return (lane_set)(UINT64_C(1) << lane);
}

static inline unsigned first_lane(lane_set lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

/* Which warp of a launch it is. */
struct warp_identity {
    uint32_t block[3];
    uint64_t first_thread; /* the linear index of lane 0's thread in the block */
};

struct warp {
    struct warp_identity identity;
    struct graph graph;
    struct memory memory;
    struct constants constants;
    /* The registers of each lane. slots[WHOLE_WARP] holds the uniform registers. */
    struct value slots[WARP_LANES + 1][REGISTER_SLOTS];
    /* Lanes that may or may not be running together with the others. */
    lane_set uncertain;
    /*
     * The guard predicate of each lane's current instruction. Reads by that instruction assume that
     * the guard holds.
     */
    struct value guards[WARP_LANES + 1];
    /*
     * Caches the last inversion of each predicate in each lane, so that equal guards share one
     * origin.
     */
    struct {
        uint32_t origin;
        struct value value;
    } inverted[WARP_LANES + 1][SASS_TRUE];
};

void warp_release(struct warp *warp);

/*
 * Makes the registers of these lanes and the uniform registers unknown. Also clears the graph and
 * the warp's stores.
 */
void warp_reset(struct warp *warp, lane_set lanes);

/* Sets `index` to the lane's threadIdx. Returns false if the block has no such thread. */
bool warp_thread_index(const struct warp *warp, unsigned lane, uint32_t index[3]);

/* The block's number within its cluster. */
uint32_t warp_cluster_rank(const struct warp *warp);

/*
 * Reads one word of an operand, before any negation or inversion. An unknown register gets a node,
 * so that its value can be learned later.
 */
struct error *warp_read(struct warp *warp, unsigned lane, const struct sass_operand *operand,
                        unsigned word, struct value *value);

/* Like warp_read, for the register in `slot`. */
struct value warp_register(struct warp *warp, unsigned lane, size_t slot);

/* Reads a predicate, inverted if the operand says so. An absent predicate is true. */
struct value warp_predicate(struct warp *warp, unsigned lane, const struct sass_operand *operand);

/* Computes the address of a SASS_ADDRESS operand. */
struct value_pair warp_address(struct warp *warp, unsigned lane,
                               const struct sass_operand *operand);

/*
 * Writes one word of an operand. If the lane's guard is unknown, the register gets a selection
 * between the new value and the old.
 */
void warp_write(struct warp *warp, unsigned lane, const struct sass_operand *operand, unsigned word,
                struct value value);

/* Makes unknown whatever `effects` may have changed in these lanes. */
void warp_forget(struct warp *warp, lane_set lanes, const struct effects *effects);
