/* What can be said where no single access is known to be the bad one. */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"
#include "replay/replay.h"

/* Sets the cause's base if all candidates were computed from one pointer. */
struct error *common_pointer_find(struct replay *replay, const struct candidates *candidates,
                                  struct cause *cause);

/* Sets the verdicts that any of the candidates would leave open, had it been the one to fault. */
struct error *common_pointer_judge(struct replay *replay, const struct candidates *candidates,
                                   struct cause *cause);

/*
 * Sets the cause's base for a lane that follows a chain of pointers that the dump lacks, and whose
 * registers show the `address` at which the chain broke.
 */
struct error *common_pointer_of_chain(struct replay *replay, const struct address_rules *rules,
                                      unsigned lane, uint64_t address, struct cause *cause);
