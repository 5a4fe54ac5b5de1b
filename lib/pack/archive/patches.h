/*
 * The decoded bytes of lost frames, as far as they could be learnt from dumps. A member's copies
 * say which bytes of which frame go where in its dump. Given that dump, they can be run backwards,
 * and other members that rest on the same frames can then be read too.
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

/* Makes a member that was just opened read by the patches. Fails if it needs unknown bytes. */
struct error *patches_apply(struct patches *patches, struct source *member);
