/* Finds which thread's access raised a fault, and at what address. For analysis/cause/diagnosis.c.
 */
#pragma once

#include "analysis/cause/candidates.h"
#include "analysis/cause/fault.h"
#include "analysis/cause/trail.h"

struct access_search {
    struct fault *fault;
    struct replay *replay;
    struct trail *trail;
    const struct sass_instruction *instruction;
    struct address_rules rules;
};

/* Both searches set the fault's thread, address and cause, or the reason why they cannot. */

/* Searches the warp that the dump marks as faulting. */
struct error *access_search_in_warp(struct access_search *search);

/* For a warp that had exited: searches its block if that is known, and else the whole grid. */
struct error *access_search_in_grid(struct access_search *search);

/* The steps that both share. */

/* Collects the accesses that these lanes made in the replay's last run. */
struct error *access_search_collect(struct access_search *search, lane_set lanes,
                                    struct candidates *candidates);

/* Sets the fault's thread, address and cause from the access that faulted. */
struct error *access_search_set_result(struct access_search *search,
                                       const struct candidates *candidates,
                                       const struct candidate *faulting);

/* Where no single access can be named: sets the cause's pointer, if all candidates share one. */
struct error *access_search_set_pointer(struct access_search *search,
                                        const struct candidates *candidates);
