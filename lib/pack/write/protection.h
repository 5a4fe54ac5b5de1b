/* Gives store files their parity. */
#pragma once

#include "pack/format/store.h"

/* Commits a finished store file after its parity, so that a kill cannot leave it unprotected. */
struct error *protection_commit(const struct store *store, struct store_name name,
                                struct outfile *file);

/* Writes the parity of a file that is in the store already. Fails if that file is damaged. */
struct error *protection_add(const struct store *store, struct store_name name);

/* Gives `file` the owner, group and mode of `model`, as far as we are allowed to. */
struct error *protection_copy_rights(const struct stat *model, const struct outfile *file);
