/*
 * Without memory, one warp cannot tell a freed buffer from a short one. The other warps of its grid
 * often can: some have used the pointer and gone on, or have faulted right at it.
 */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/cause/lane_access.h"
#include "replay/replay.h"

/*
 * Narrows the cause's open verdicts. `faulting` is the replay that found it, and is left as it is.
 */
struct error *witnesses_hear(const struct replay *faulting, const struct address_rules *rules,
                             struct cause *cause);

/* Whether a pointer whose memory the dump lacks is valid all the same: the driver left it out. */
struct error *witnesses_clear_pointer(const struct replay *faulting,
                                      const struct address_rules *rules, uint64_t pointer,
                                      bool *cleared);
