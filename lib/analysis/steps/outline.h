/* Cuts a formula into steps that each fit a line, and decides which of them are worth showing. */
#pragma once

#include "analysis/steps/steps.h"

struct outline {
    struct term *steps[MOST_STEPS]; /* in the order of computation; the root is the last */
    size_t count;
};

/* `root` must be the newest of the terms. */
struct error *outline_make(const struct terms *terms, struct term *root, struct outline *outline);
