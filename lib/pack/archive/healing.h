/* Writes damaged members again, from dumps that have the bytes that they have lost. */
#pragma once

#include "pack/archive/census.h"
#include "pack/archive/replacement.h"

struct healing_help {
    const char *const *paths; /* dumps, folders, archives, tar or zip files */
    size_t count;
    warning_listener *warn;
};

struct healing_totals {
    uint64_t healed, broken;
};

/*
 * Rewrites each damaged member that it can, and warns of each that stays broken. `rewrite->avoided`
 * must list the store files that could not be mended.
 */
struct error *healing_run(const struct census *census, const struct rewrite *rewrite,
                          const struct healing_help *help, struct healing_totals *totals);
