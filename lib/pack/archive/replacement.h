/*
 * Rewrites a member, to stop using some store files or to change its labels. The new .cudref is
 * written in store/ under a temporary name, which any --gc deletes. So if the work is interrupted,
 * the member stays as it was.
 */
#pragma once

#include "pack/archive/request.h"

struct replacement {
    char *member;
    struct stat status;
    struct directory old, new;
    char *path;    /* set once it is written and verified, */
    uint64_t size; /* with the size of that file, less its earlier form */
};

/*
 * Records the present state of the member at `path`. This fails if its directory is damaged, but
 * the member can still be replaced.
 */
struct error *replacement_start(struct replacement *replacement, const char *path);
void replacement_release(struct replacement *replacement);

/* Opens the member's dump. Fails with ERROR_EXISTS if it was replaced since the start. */
struct error *replacement_open_old(const struct replacement *replacement, struct source **dump);

struct rewrite {
    struct store *store; /* locked for adding */
    const struct pack_options *options;
    const struct store_list *avoided;
    struct store_findings *findings; /* may be NULL */
    bool keeps_earlier;              /* see pack/format/earlier.h */
};

/* Writes the replacement from `dump`, which has the member's bytes, and verifies it. */
struct error *replacement_write(struct replacement *replacement, struct source *dump,
                                const struct rewrite *rewrite);

/* Writes a copy of the member with other labels. The store must be locked for adding. */
struct error *replacement_relabel(struct replacement *replacement, const struct store *store,
                                  const label_list *labels);

/* Rewrites the member at `path` without its earlier form, if that can no longer be read. */
struct error *replacement_drop_earlier(const struct store *store, const char *path);

/*
 * Puts the replacement in the member's place, with the member's time and permissions. Leaves
 * `*installed` false if the member has changed meanwhile, or if a --gc has removed the replacement
 * or its data. The store must be locked.
 */
struct error *replacement_install(const struct replacement *replacement, const struct store *store,
                                  bool *installed);
