/*
 * A fast filter that rules out pointers in most blocks of data. It tests whether the upper 32 bits
 * of any word could be those of an address.
 */
#pragma once

#include "dump/dump.h"

/* From `low` to `high`, inclusive. */
struct upper_halves {
    uint32_t low, high;
};

/* Returns the range of upper halves of the dump's addresses. The dump must have regions. */
struct upper_halves upper_halves_of_regions(const struct dump *dump);

static inline bool upper_halves_hold(struct upper_halves range, uint32_t half)
{
    return half - range.low <= range.high - range.low;
}

/* False only if no aligned word has its upper half in the range. */
bool may_hold_pointer(const uint8_t *data, size_t size, struct upper_halves range);
