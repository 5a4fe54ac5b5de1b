/*
 * Finds warp tables and lane tables. A warp's row says which lane rows must follow, so a search can
 * recognise both. The registers and memory between the tables cannot be recognised, and are
 * accepted only if their sizes add up to the gap.
 */
#pragma once

#include "salvage/scanner.h"

#define WARP_LANES 32
#define MOST_LOCAL_BYTES KIB(512)
#define MOST_SHARED_BYTES MIB(1)

/* The sizes of the sections between a warp table and a lane table. */
struct uniform_sizes {
    uint64_t registers, predicates, barriers;
};

static inline uint64_t uniform_total(struct uniform_sizes sizes)
{
    return sizes.registers + sizes.predicates + sizes.barriers;
}

struct found_warps {
    uint64_t offset;
    uint32_t count;
    struct uniform_sizes uniform;
};

/* A lane table, and what its lanes need after it. */
struct found_lanes {
    uint32_t section, count;
    uint64_t data; /* where the table ends */
    uint64_t register_bytes, predicate_bytes;
    uint64_t backtrace_bytes[WARP_LANES];
    bool whole; /* all of its rows arrived */
};

/* Finds the first warp table that starts in `range`. */
bool warps_find(struct scanner *scanner, struct extent range, struct found_warps *warps);

/* Finds the first table in `range` of the lanes of the warp whose row is at `warp`. */
bool lanes_find(struct scanner *scanner, uint64_t warp, struct extent range, uint64_t *offset);

/*
 * Adds the lane table at `offset`, and the warp's uniform sections before it. `allotted` is the
 * number of registers that the grid gives each thread.
 */
void lanes_add(struct scanner *scanner, const struct found_warps *warps, struct parent_row warp,
               uint64_t allotted, uint64_t offset, struct found_lanes *lanes);

/* The size of the lanes' sections, when each lane has `local` bytes of local memory. */
uint64_t lanes_data_size(const struct found_lanes *lanes, uint64_t local);

/* Adds the sections of those lanes that arrived whole, unless one of them looks wrong. */
bool lanes_add_data(struct scanner *scanner, const struct found_lanes *lanes, uint64_t local);
