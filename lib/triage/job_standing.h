/* What job_roles.c decides about a group, and job_reasons.c puts into words. */
#pragma once

#include "triage/job.h"

/* A finer form of job_role, which also selects the reason. The report follows this order. */
enum standing {
    STANDING_FIRST,
    STANDING_FAILED,
    STANDING_OUTSIDE_COLLECTIVE,
    STANDING_OTHER_KERNEL,
    STANDING_OTHER_PLACE,
    STANDING_LEFT_BEHIND,
    STANDING_AWAITED_IDLE,
    /* The next three wait for peers themselves, so they may be victims of any rank above. */
    STANDING_OTHER_SPIN,
    STANDING_OTHER_LAUNCH,
    STANDING_OTHER_COLLECTIVE,
    STANDING_FAILED_AFTER_TIMEOUT,
    STANDING_WAITING,
    STANDING_NOT_COMPARED,
    STANDING_UNKNOWN,
    STANDING_IDLE,
};

/* The job as a whole, which each group is judged against. Counts are of ranks. */
struct census {
    struct map activities;      /* the number of ranks, by report_activity_key */
    const struct report *usual; /* of the ranks that are taken to wait for the others, or NULL */
    uint64_t usual_size;
    uint64_t busy, idle, timed_out; /* `busy` includes `timed_out` */
    bool any_first, any_missing;
};

/* Sets the group's `reason`. The job's groups must be sorted. */
struct error *job_group_explain(const struct job_view *job, const struct census *census,
                                struct job_group *group);
