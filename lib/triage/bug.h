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
    uint32_t absent_days;   /* days of absence, if it is back after a long time; else 0 */
    record_list candidates; /* if it is undecided, the bugs that it may be */
    const struct suspect *suspect;

    /* The remaining members are empty if the bug is only in the history. */
    VECTOR(struct triage_variant *) variants;
    const struct triage_variant *shown; /* the variant with the most informative report */
    triage_dumps dumps;                 /* earliest first */
    struct occurrences occurrences;
};

/* Whether its dumps make the exit status 1. */
static inline bool bug_fails_gate(const struct bug *bug)
{
    return bug->shown && (bug->state == BUG_NEW || bug->state == BUG_REGRESSED);
}

/*
 * Sets the bug's state and headline. Call it once the history has counted all dumps, and `variants`
 * is complete.
 */
struct error *bug_judge(struct bug *bug, struct bug_history *history);

/* Sorts bugs with dumps first, and among those the new and regressed bugs first. */
int bug_compare(const void *left, const void *right);

void bug_release(struct bug *bug);
