/* Works out a cause from the graph of a replay. */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/trail.h"

/* Whether the dump holds the memory at `address`. */
enum capture address_capture(const struct address_rules *rules, uint64_t address);

/* Whether an address that the dump lacks was unmapped, rather than left out by the driver. */
struct error *absent_is_unmapped(struct replay *replay, bool *unmapped);

/* Fills in the cause of one access, whose address may be unknown. */
struct error *explain_access(struct trail *trail, const struct candidates *candidates,
                             const struct candidate *candidate, struct cause *cause);

/*
 * Like explain_access, but leaves out the inputs. It shows what the verdict would be if this access
 * were the bad one.
 */
struct error *explain_verdict(struct trail *trail, const struct candidates *candidates,
                              const struct candidate *candidate, struct cause *cause);

/* Fills in only the pointer that an access was computed from, but not its `capture`. */
struct error *explain_pointer(struct replay *replay, size_t pass, unsigned lane,
                              struct cause *cause);

/* These two fill in the cause of the lane's last assert or trap, and of its last jump. */
struct error *explain_check(struct trail *trail, unsigned lane, struct cause *cause);
struct error *explain_jump(struct trail *trail, unsigned lane, struct cause *cause);
