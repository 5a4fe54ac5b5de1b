/* The members of a summary that say why. */
#pragma once

#include "analysis/cause/diagnosis.h"
#include "analysis/steps/steps.h"

void cause_emit_members(struct buffer *out, const struct diagnosis *diagnosis,
                        const struct steps *steps);
