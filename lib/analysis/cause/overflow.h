/* Finds the step at which the arithmetic of an offset overflowed 32 bits. */
#pragma once

#include "analysis/cause/cause.h"
#include "replay/slice.h"

/*
 * `offset` is the address minus its pointer. The result's `found` is false if no step overflowed.
 */
struct wrap overflow_find(const struct slice *address, int64_t offset);
