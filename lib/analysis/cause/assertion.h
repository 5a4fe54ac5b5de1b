/* Recovers the expression, file, line and function of a failed assert(). */
#pragma once

#include "analysis/cause/fault.h"

/*
 * The struct owns its strings. All members are zero if the dump does not show the assert, and
 * `function` may be NULL even if the others are set.
 */
struct assertion {
    char *expression, *file, *function;
    uint32_t line;
};

struct error *assertion_read(struct program *program, const struct fault *fault,
                             struct assertion *assertion);
void assertion_release(struct assertion *assertion);
