/* Sets of ranks, held as ranges because a label may claim billions. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

#define NO_RANK UINT32_MAX

struct rank_range {
    uint32_t first, last;
};

/* Ascending ranges that never touch. A zeroed set is empty. Free its `items` when done. */
typedef VECTOR(struct rank_range) rank_set;

/* The number that a label holds; NO_RANK if `text` is NULL or anything else. */
uint32_t rank_parse(const char *text);

/* `rank` is at least as high as any in the set. */
struct error *rank_set_add(rank_set *set, uint32_t rank);

typedef VECTOR(uint32_t) rank_list;

/* Sorts `list` and adds its ranks. Those that occur twice also go into `repeated`, unless it is
 * NULL. */
struct error *rank_set_fill(rank_set *set, rank_list *list, rank_set *repeated);

/* Fills `gaps` with the ranks that `set` lacks, below its highest or below `world_size`. */
struct error *rank_set_gaps(const rank_set *set, uint32_t world_size, rank_set *gaps);

uint64_t rank_set_count(const rank_set *set);

/* "rank 3", "ranks 0-2, 4-63", or with many ranges "ranks 0, 2, 4 and 29 more". Under 80 bytes. */
void rank_set_print(struct buffer *out, const rank_set *set);
