/* Which archive a .cudref belongs to. */
#pragma once

#include "pack/format/store.h"

/* Whether the store has any file that the .cudref needs. File names are unique across archives. */
bool store_holds_data_of(const struct store *store, const struct directory *member);

/* Whether a .cudref belongs to this archive: it has the archive's id, or has data in its store. */
bool store_owns(const struct store *store, const struct directory *member);

/* Finds the store of the .cudref at `path` in the folders above it. */
struct error *store_find(const char *path, const struct directory *member, struct store **found);
