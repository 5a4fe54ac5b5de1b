/*
 * Names the kind of a bad access from what was measured. doc/internals/inference.md has the rules.
 */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"

/*
 * Sets the verdict, or else those that stay open. `traced` says that every value behind the address
 * is known, and so no index can hide in it.
 */
void verdict_choose(struct cause *cause, const struct candidates *candidates, bool traced);

/* The verdict when the pointer is known, but not how the offset was computed. */
enum verdict verdict_of_pointer(const struct cause *cause, const struct candidates *candidates);

/* Blames an unknown index where the dump holds the pointer's memory, and nothing else is open. */
void verdict_conclude(struct cause *cause);

/*
 * Narrows the open verdicts by what is now known of the pointer. If it is valid, so are at least
 * `valid_bytes` from it on.
 */
void verdict_settle(struct cause *cause, enum pointer_evidence evidence, uint64_t valid_bytes);

/* The same by a buffers file, which also knows where the pointer's buffer ends. */
void verdict_settle_by_buffers(struct cause *cause, const struct buffer_list *list);
