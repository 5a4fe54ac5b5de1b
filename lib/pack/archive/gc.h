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
 * Frees nothing if any member cannot be read. If a member has lost a store file, the other work is
 * done first, and then the function fails.
 */
struct error *gc_archive(const char *folder, const struct save_request *request,
                         struct gc_totals *totals);

/*
 * Frees the store files that no member in `census` needs. The caller must have held LOCK_DELETING
 * since before the census was taken. Files in `unused`, which may be NULL, were never needed by a
 * member, and are deleted without the waiting period.
 */
struct error *gc_collect(const struct census *census, bool now, const struct store_list *unused,
                         struct gc_totals *totals);

/* Moves needed files back from store/waiting/, and touches any that is older than its members. */
struct error *gc_keep_needed(const struct census *census);
