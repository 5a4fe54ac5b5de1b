/* The causes that the exception, the instruction and its address show without a replay. */
#pragma once

#include "analysis/cause/fault.h"
#include "replay/replay.h"

/* Sets the cause if the exception itself says that the stack overflowed. */
void plain_cause_of_exception(struct fault *fault);

/* Adds what the search for the bad access has left out of the cause. */
struct error *plain_cause_of_access(struct fault *fault, struct replay *replay,
                                    const struct sass_instruction *instruction);
