/* The last step: the access, the check or the jump at which the thread stopped. */
#pragma once

#include "analysis/steps/steps.h"

/*
 * Lifts every node that the trail depends on. For a load, store or jump, `*root` is a TERM_LOAD
 * whose operand is the address. For a check, it is a TERM_CHOICE. It is NULL if there is no formula
 * to show.
 */
struct error *root_lift(struct lifter *lifter, const struct fault *fault, const struct trail *trail,
                        struct term **root);
