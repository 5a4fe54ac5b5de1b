/*
 * Recovers the decoded bytes of lost frames from dumps that the user supplies. A member's copy
 * operations say which bytes of which frame go where in its dump. Given that dump, they can be run
 * backwards. Other members that share the same frames can then be read too.
 */
#pragma once

#include "pack/format/store.h"

struct patches;

/* Borrows `store`. */
struct error *patches_new(const struct store *store, struct patches **created);
void patches_free(struct patches *patches);
DEFINE_OWNED(patches_free, struct patches)

/* `dump` must have the very bytes that `member` stands for. `holes` are those of the member. */
struct error *patches_learn(struct patches *patches, struct source *member,
                            const extent_list *holes, struct source *dump);

/* Makes a newly opened member read the recovered frames. Fails if it needs bytes still unknown. */
struct error *patches_apply(struct patches *patches, struct source *member);
