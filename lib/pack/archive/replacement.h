/*
 * A member's dump, written again: to do without some store files, or to get other labels. It lies
 * in store/ under a name that any --gc sweeps away, so whatever ends the work leaves the member as
 * it was.
 */
#pragma once

#include "pack/archive/request.h"

struct replacement {
    char *member;
    struct stat status;
    struct directory old, new;
    char *path;    /* set once it is written and verified, */
    uint64_t size; /* with the size of that file */
};

/* Notes what the member at `path` is now. One whose directory is damaged can still be replaced. */
struct error *replacement_start(struct replacement *replacement, const char *path);
void replacement_release(struct replacement *replacement);

/* Opens the member's dump. Fails with ERROR_EXISTS if it was replaced since the start. */
struct error *replacement_open_old(const struct replacement *replacement, struct source **dump);

struct rewrite {
    struct store *store; /* locked for adding */
    const struct pack_options *options;
    const struct store_list *avoided;
    struct store_findings *findings; /* may be NULL */
};

/* Writes it from `dump`, which has the member's bytes, and reads it back. */
struct error *replacement_write(struct replacement *replacement, struct source *dump,
                                const struct rewrite *rewrite);

/* Writes it as the same file with other labels. The store must be locked for adding. */
struct error *replacement_relabel(struct replacement *replacement, const struct store *store,
                                  const label_list *labels);

/*
 * Puts it in the member's place, with the member's time and rights, unless that has changed or a
 * --gc has come between. The store must be locked.
 */
struct error *replacement_install(const struct replacement *replacement, const struct store *store,
                                  bool *installed);
