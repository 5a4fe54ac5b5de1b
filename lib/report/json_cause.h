/* Writes the members of a JSON summary that explain the crash. doc/causes.md lists them. */
#pragma once

#include "analysis/cause/diagnosis.h"
#include "analysis/steps/steps.h"

void cause_emit_members(struct buffer *out, const struct diagnosis *diagnosis,
                        const struct steps *steps);
