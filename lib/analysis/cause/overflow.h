/* Finds the step at which the arithmetic of an offset ran out of 32 bits. */
#pragma once

#include "analysis/cause/cause.h"
#include "replay/slice.h"

/* `offset` is the address less its pointer. */
struct wrap overflow_find(const struct slice *address, int64_t offset);
