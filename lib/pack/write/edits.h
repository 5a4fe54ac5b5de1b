/*
 * Delta encoding of cubins. A piece of a cubin becomes copies from a nearly equal piece, its base,
 * with edits where the two differ.
 */
#pragma once

#include "pack/format/cache.h"
#include "pack/write/catalog.h"

/* Finds the edits, and gives up on a base that needs too many. `cache` has the catalog's frames. */
struct error *edits_find(const struct catalog *catalog, struct cache *cache, struct source *dump,
                         struct job *job);

/* Where the bases from this dump were stored. A zeroed struct is empty. */
struct stored_modules {
    struct map indexes; /* by `runs_key` */
    VECTOR(struct module_position) positions;
};

void stored_modules_release(struct stored_modules *stored);

/* Turns the pieces into operations. Jobs must come in order. */
struct error *edits_place(struct stored_modules *stored, struct job *job);
