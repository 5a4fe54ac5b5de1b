/* The causes that the exception, the instruction and its address show without a replay. */
#pragma once

#include "analysis/cause/fault.h"
#include "replay/replay.h"

/* Sets the cause if the exception itself says that the stack overflowed. */
void plain_cause_of_exception(struct fault *fault);

/*
 * Completes the cause after the search for the bad access: recognises a stack overflow or an
 * overrun of shared memory, and gives a bare cause to an address that was not traced.
 */
struct error *plain_cause_of_access(struct fault *fault, struct replay *replay,
                                    const struct sass_instruction *instruction);
