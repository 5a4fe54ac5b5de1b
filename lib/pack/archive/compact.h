/* --compact: rewrites dumps, so that store files with unused or duplicate data can be freed. */
#pragma once

#include "pack/archive/gc.h"

struct compact_totals {
    struct gc_totals collected;
    uint64_t replaced, written; /* the bytes of the old .cudref files, and of all that is new */
    uint64_t dumps;             /* how often a member was replaced */
};

/* A damaged member is left as it is. The function then fails, after compacting the others. */
struct error *compact_archive(const char *folder, const struct save_request *request,
                              struct compact_totals *totals);
