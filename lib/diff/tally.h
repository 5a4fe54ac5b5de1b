/* Counts the changes in a stretch of memory whose blocks may have different types. */
#pragma once

#include "memory/changes.h"
#include "memory/guess.h"

/* Room for each guessed type, and for the bytes after the last whole element. */
#define TALLY_MOST_TYPES (GUESSED_TYPES + 1)

struct type_count {
    const struct element_type *type;
    uint64_t changed;
};

/* A zeroed tally has no changes. */
struct tally {
    uint64_t changed;
    uint64_t first_offset;                     /* in bytes, of the first change */
    struct type_count types[TALLY_MOST_TYPES]; /* the most changed first */
    size_t type_count;
    struct changes sure; /* of the blocks whose type was given or is a sure guess */
};

/* Elements of one type, at `offset` of both sides. */
struct typed_block {
    const struct element_type *type;
    bool sure;
    const uint8_t *a, *b;
    uint64_t offset;
    size_t count;
};

/*
 * Compares a block, and returns whether any element changed. Add blocks in order of offset. The
 * tolerance applies only if the block's type is sure.
 */
bool tally_add(struct tally *tally, const struct typed_block *block, struct tolerance tolerance);

/* Adds the changes of the stretch that follows. */
void tally_merge(struct tally *tally, const struct tally *next);

/* Returns the number of changed values of doubtful type, which `tally->sure` does not count. */
static inline uint64_t tally_doubtful(const struct tally *tally)
{
    return tally->changed - tally->sure.changed;
}
