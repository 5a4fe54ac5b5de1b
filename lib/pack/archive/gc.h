/* --gc: frees the store files that no member of an archive needs. */
#pragma once

#include "pack/archive/census.h"
#include "pack/archive/request.h"

/* Sizes include parity. */
struct gc_totals {
    uint64_t files, bytes; /* that were freed, whether they now wait or are deleted */
    uint64_t expired;      /* bytes that were freed earlier, and are now deleted */
    uint64_t waiting;      /* bytes, at the end */
    bool postponed;        /* files were due to be deleted, but members kept moving */
};

/*
 * Frees nothing if any member cannot be read. If a member has lost a file, that is an error once
 * the rest is done.
 */
struct error *gc_archive(const char *folder, const struct save_request *request,
                         struct gc_totals *totals);

/*
 * Frees what `census` does not need. The store must be locked for deleting since before the census.
 * Files that are `unused`, which may be NULL, never were of use to a member and do not wait.
 */
struct error *gc_collect(const struct census *census, bool now, const struct store_list *unused,
                         struct gc_totals *totals);

/* Takes needed files out of waiting, and makes each as young as the members that need it. */
struct error *gc_keep_needed(const struct census *census);
