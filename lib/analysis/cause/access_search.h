/*
 * Finds which thread's access raised a fault, and at what address. For analysis/cause/diagnosis.c.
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

/* The functions below are the steps that both searches share. */

/* Sets the fault's thread and, if the access has one, its address. */
struct error *access_search_set_access(struct access_search *search,
                                       const struct lane_access *access, enum address_basis basis);

/* Sets the fault's cause from one replayed access, whose address may be unknown. */
struct error *access_search_explain(struct access_search *search,
                                    const struct candidates *candidates,
                                    const struct candidate *candidate);

/* Sets the fault's thread, address and cause from the access that faulted. */
struct error *access_search_set_result(struct access_search *search,
                                       const struct candidates *candidates,
                                       const struct candidate *faulting);

/*
 * For a fault where no single replayed access can be named: sets the cause's pointer, if all
 * candidates were computed from the same pointer. `known` is what the registers show of the bad
 * access, or NULL.
 */
struct error *access_search_set_pointer(struct access_search *search,
                                        const struct candidates *candidates,
                                        const struct lane_access *known);
