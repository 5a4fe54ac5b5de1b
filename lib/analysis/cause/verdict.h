/*
 * Chooses the verdict on a bad access from the measurements in its cause.
 * doc/internals/inference.md has the rules.
 */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"

/*
 * Sets the verdict or, failing that, the set of verdicts that stay open. `traced` says that every
 * value behind the address is known, so that the address cannot hide an unknown index.
 */
void verdict_choose(struct cause *cause, const struct candidates *candidates, bool traced);

/* The verdict when the pointer is known, but not how the offset was computed. */
enum verdict verdict_of_pointer(const struct cause *cause, const struct candidates *candidates);

/*
 * Makes bad_index the verdict if the cause has an index and no other verdict is open. That happens
 * when the index is unknown, and the dump holds the pointer's memory.
 */
void verdict_conclude(struct cause *cause);

/*
 * Narrows the open verdicts with new evidence about the pointer. If the pointer is valid, so are at
 * least the `valid_bytes` that follow it.
 */
void verdict_settle(struct cause *cause, enum pointer_evidence evidence, uint64_t valid_bytes);

/*
 * Narrows the open verdicts with a buffers file, which also says where the pointer's buffer ends.
 */
void verdict_settle_by_buffers(struct cause *cause, const struct buffer_list *list);
