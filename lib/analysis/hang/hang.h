/* Where a snapshot's threads wait, over all its blocks. A hang outlives its dump. */
#pragma once

#include "analysis/hang/waits.h"
#include "base/string_pool.h"

#define MOST_NAMED_BLOCKS 3

struct block_name {
    uint32_t device; /* its id */
    uint32_t index[3];
};

/* Threads that a barrier waits for, all at one place. */
struct absentee {
    uint64_t key;              /* of their group */
    struct thread_set threads; /* empty if it is another block of the cluster */
    struct block_name block;
};

/* The waits that have one key. */
struct wait_group {
    uint64_t key; /* as of a wait, so compare dumps by this */
    const char *kernel;
    uint64_t threads, blocks;
    uint64_t kernel_blocks; /* of this kernel, in the dump */
    bool stands_apart;      /* few of those have threads here, and most wait at another place */
    bool even;              /* each of its blocks has the same threads here */
    bool is_dependent;      /* each of its blocks waits for the kernel before its own */
    struct block_name named[MOST_NAMED_BLOCKS]; /* its first blocks */

    /* Of the first block */
    struct thread_set members, missing, exited;
    stack frames;
    struct wait_cause cause;
    uint64_t grid_offset;            /* of its grid's row in the file */
    struct label location, variable; /* of a flag: "param:0+64", "ready+4"; either may be empty */
    const char *driver;              /* its words for the barrier, from r590 on */
    uint32_t absentee_count;
    struct absentee absentee; /* the likeliest cause among them */

    unsigned rank; /* the lower, the likelier that it is the cause */
};

/* The lanes of one warp that are in one group. */
struct mapped_warp {
    struct block_name block;
    uint32_t cluster[3];
    int64_t grid;
    uint32_t warp, lanes;
    uint32_t group; /* an index */
};

struct hang {
    VECTOR(struct wait_group) groups;    /* the likeliest cause first */
    VECTOR(struct mapped_warp) map;      /* in the order of device, grid, block and warp */
    bool map_is_partial;                 /* it has reached LIMIT_MAPPED_WARPS */
    bool too_many_groups;                /* to be held, so that there are none */
    bool several_devices, several_grids; /* have threads */
    uint64_t threads, blocks;
    struct string_pool strings;
};

struct error *hang_read(struct program *program, struct hang *hang);
void hang_release(struct hang *hang);

/*
 * In a report, and to cudcore-mem, "param:0" is a parameter of one launch. The flags of any other
 * launch lose such names, and go by their addresses.
 */
void hang_keep_locations_of(struct hang *hang, const struct row *grid);

/*
 * False for threads that run, or that only wait for their warp or for the kernel before theirs.
 * Such groups come and go from one dump of a hang to the next.
 */
static inline bool wait_group_is_lasting(const struct wait_group *group)
{
    return group->cause.kind != WAIT_RUNNING && group->cause.kind != WAIT_WARP_SYNC &&
           !group->is_dependent;
}

/* The group with this key, or NULL. */
const struct wait_group *hang_group(const struct hang *hang, uint64_t key);

/* Its innermost frame in the user's own code or, if there is none, of all. */
const struct stack_frame *wait_group_frame(const struct wait_group *group);

/* Equal for two dumps whose threads wait at the same places. Running threads do not count,
 * nor do kernels that only wait for the one before them. */
uint64_t hang_key(const struct hang *hang);
