/* A bug as one run of triage sees it: its record in the history, and the dumps at hand. */
#pragma once

#include "triage/entry.h"

enum bug_state {
    BUG_NEW,
    BUG_REGRESSED,
    BUG_KNOWN,
    BUG_FIXED,
};

/* The name that JSON uses. */
const char *bug_state_name(enum bug_state state);

struct bug {
    const struct record *record;
    enum bug_state state;
    struct headline headline;
    uint32_t absent_days;   /* if it is back after a long absence; else 0 */
    record_list candidates; /* the bugs that an undecided one may be */
    const struct suspect *suspect;

    /* All empty if only the history has the bug. */
    VECTOR(struct triage_variant *) variants;
    const struct triage_variant *shown; /* the one whose report tells most */
    triage_dumps dumps;                 /* earliest first */
    struct occurrences occurrences;
};

/* Whether its dumps make the exit status 1. */
static inline bool bug_fails_gate(const struct bug *bug)
{
    return bug->shown && (bug->state == BUG_NEW || bug->state == BUG_REGRESSED);
}

/* Call this when the history has counted all dumps, and `variants` is complete. */
struct error *bug_judge(struct bug *bug, struct bug_history *history);

/* Those with dumps first, and of them the new and the regressed. */
int bug_compare(const void *left, const void *right);

void bug_release(struct bug *bug);
