/*
 * Lists the warps of one grid that the dump holds, and counts the SMs of its GPU that have faulted.
 */
#pragma once

#include "base/alloc.h"
#include "state/launch.h"

/* A warp that the dump holds. */
struct resident {
    uint64_t block; /* see block_number */
    uint32_t sm_row, block_row, warp_row;
    bool on_faulted_sm;
    bool has_faulted; /* at the same instruction as the warp that we explain */
};

struct residents {
    VECTOR(struct resident) warps; /* the lowest block first */
    uint64_t blocks;               /* how many blocks have a resident */
    uint64_t faulted_warps;        /* among the residents */
    uint64_t sms, faulted_sms;
    uint64_t lone_sms; /* SMs that record a fault, but hold no warp that raised it */
};

/*
 * Reads the residents of the place's grid, whose size must be known. `residents` must start zeroed,
 * and the caller releases it.
 */
struct error *residents_read(const struct place *place, const struct launch_size *launch,
                             uint64_t error_pc, struct residents *residents);
void residents_release(struct residents *residents);

/* Points `place`, which must be in the same grid, at the resident's warp. */
struct error *resident_place(const struct resident *resident, struct place *place);

bool residents_have_block(const struct residents *residents, uint64_t block);

/* The linear number of a block. Blocks start in this order. */
static inline uint64_t block_number(const struct launch_size *launch, const uint32_t index[3])
{
    return index[0] + launch->grid[0] * (index[1] + (uint64_t)launch->grid[1] * index[2]);
}

static inline void block_index(const struct launch_size *launch, uint64_t number, uint32_t index[3])
{
    for (size_t i = 0; i < 3; number /= launch->grid[i++])
        index[i] = (uint32_t)(number % launch->grid[i]);
}
