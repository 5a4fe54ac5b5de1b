/* Which archive a .cudref belongs to. */
#pragma once

#include "pack/format/store.h"

/* Whether any store file that a .cudref needs is here. No two archives name a file alike. */
bool store_holds_data_of(const struct store *store, const struct directory *member);

/* Whether a .cudref is one of this archive, by its id or by its data. */
bool store_owns(const struct store *store, const struct directory *member);

/* Finds the store of the .cudref at `path` in the folders above it. */
struct error *store_find(const char *path, const struct directory *member, struct store **found);
