/*
 * Groups the threads of a snapshot, across all blocks, by where they wait, and ranks the groups by
 * how likely each is to cause the hang. A `struct hang` stays valid after its dump is closed.
 */
#pragma once

#include "analysis/hang/waits.h"
#include "base/string_pool.h"

#define MOST_NAMED_BLOCKS 3

struct block_name {
    uint32_t device; /* the device's id */
    uint32_t index[3];
};

/* Threads that have not arrived at a barrier, and are all at one other place. */
struct absentee {
    uint64_t key;              /* of the wait_group that they are in */
    struct thread_set threads; /* empty if the absentee is another block of the cluster */
    struct block_name block;
};

/* The threads, from any block, that wait at one place. */
struct wait_group {
    uint64_t key; /* the key of its `struct wait`s; comparable between dumps */
    const char *kernel;
    uint64_t threads, blocks;
    uint64_t kernel_blocks; /* how many blocks of this kernel the dump has */
    bool stands_apart;      /* few of the kernel's blocks are here, and most wait elsewhere */
    bool even;              /* each of its blocks has the same threads here */
    bool is_dependent;      /* each of its blocks waits for the preceding kernel */
    struct block_name named[MOST_NAMED_BLOCKS]; /* its first blocks */

    /* The members from here to `absentee` describe the group's first block. */
    struct thread_set members, missing, exited;
    stack frames;
    struct wait_cause cause;
    uint64_t grid_offset; /* of its grid's row in the file */
    struct short_text location,
        variable;       /* of a flag: "param:0+64", "ready+4"; either may be empty */
    const char *driver; /* the driver's description of the barrier, from r590 on */
    uint32_t absentee_count;
    struct absentee absentee; /* the absentee that is the likeliest cause */

    unsigned rank; /* a lower rank is more likely to be the cause */
};

/* The lanes of one warp that are in one group. */
struct mapped_warp {
    struct block_name block;
    uint32_t cluster[3];
    int64_t grid;
    uint32_t warp, lanes;
    uint32_t group; /* an index into the hang's `groups` */
};

struct hang {
    VECTOR(struct wait_group) groups;    /* the likeliest cause first */
    VECTOR(struct mapped_warp) map;      /* in the order of device, grid, block and warp */
    bool map_is_partial;                 /* `map` has reached LIMIT_MAPPED_WARPS */
    bool too_many_groups;                /* a limit was exceeded, so `groups` is empty */
    bool several_devices, several_grids; /* more than one has threads */
    bool may_spin;                       /* in some block */
    uint64_t threads, blocks;
    struct string_pool strings;
};

/* Fills in a zeroed `hang`. Call hang_release afterwards, even if this fails. */
struct error *hang_read(struct program *program, struct hang *hang);
void hang_release(struct hang *hang);

/*
 * In a report, and for cudcore-mem, "param:0" means a parameter of one particular launch. This
 * clears the `location` of flags in launches other than `grid`, so their addresses are shown.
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

/* The group's innermost frame in the user's own code or, failing that, its innermost frame. */
const struct stack_frame *wait_group_frame(const struct wait_group *group);

/*
 * A hash that is equal for two dumps whose threads wait at the same places. It leaves out running
 * threads, and kernels that only wait for the preceding kernel.
 */
uint64_t hang_key(const struct hang *hang);
