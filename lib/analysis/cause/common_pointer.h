/*
 * Finds the pointer and the possible verdicts of a fault when no single access is known to be the
 * bad one.
 */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/cause.h"
#include "replay/replay.h"

/* Sets the cause's base if all candidates were computed from one pointer. */
struct error *common_pointer_find(struct replay *replay, const struct candidates *candidates,
                                  struct cause *cause);

/*
 * Adds to `cause->open` the verdicts that would be possible if a candidate were the access that
 * faulted. It samples the first, last, lowest and highest candidates.
 */
struct error *common_pointer_judge(struct replay *replay, const struct candidates *candidates,
                                   struct cause *cause);

/*
 * Sets the cause's base for a lane that was following a chain of pointers, such as a linked list,
 * which the dump lacks. `address` is where the chain broke, as the lane's registers show it.
 */
struct error *common_pointer_of_chain(struct replay *replay, const struct address_rules *rules,
                                      unsigned lane, uint64_t address, struct cause *cause);
