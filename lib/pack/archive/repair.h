/* --repair: mends an archive from its own parity, then from copies of it, and then from dumps. */
#pragma once

#include "pack/archive/request.h"

struct repair_totals {
    uint64_t mended;    /* store files */
    uint64_t protected; /* store files that got their parity, or got it again */
    uint64_t healed;    /* dumps that were written again */
    bool finished;      /* the totals are complete, even if some dumps are still broken */
};

/* Each of `helpers` is any path that holds dumps. Fails if a member is still broken at the end. */
struct error *repair_archive(const char *folder, const char *const *helpers, size_t helper_count,
                             const struct save_request *request, struct repair_totals *totals);
