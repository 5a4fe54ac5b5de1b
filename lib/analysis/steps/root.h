/* The last step: the access, the check or the jump at which the thread stopped. */
#pragma once

#include "analysis/steps/steps.h"

/*
 * Lifts all that the trail leads to. `*root` is a TERM_LOAD whose operand is the address, also for
 * a store or a jump, or else the TERM_CHOICE of a check. It is NULL if nothing can be told.
 */
struct error *root_lift(struct lifter *lifter, const struct fault *fault, const struct trail *trail,
                        struct term **root);
