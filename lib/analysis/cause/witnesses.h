/*
 * Tests a pointer against the other warps of its grid. In a dump without memory, one warp cannot
 * tell a freed buffer from a short one. Other warps often can: some have used the pointer without a
 * fault, or have faulted right at it.
 */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/cause/lane_access.h"
#include "replay/replay.h"

/*
 * Narrows the cause's open verdicts. `faulting` is the replay that found the cause; it is not
 * changed.
 */
struct error *witnesses_hear(const struct replay *faulting, const struct address_rules *rules,
                             struct cause *cause);

/*
 * Sets `*cleared` if a pointer whose memory the dump lacks is shown to be valid, which means that
 * the driver left its memory out.
 */
struct error *witnesses_clear_pointer(const struct replay *faulting,
                                      const struct address_rules *rules, uint64_t pointer,
                                      bool *cleared);
