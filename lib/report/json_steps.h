/* The member `steps` of a summary's cause. */
#pragma once

#include "analysis/steps/steps.h"

void steps_emit(struct buffer *out, const struct steps *steps);
