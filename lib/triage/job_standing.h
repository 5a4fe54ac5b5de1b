/* What job_roles.c decides about a group, and job_reasons.c puts into words. */
#pragma once

#include "triage/job.h"

/* What a group is to its job, in the order of the report. */
enum standing {
    STANDING_FIRST,
    STANDING_FAILED,
    STANDING_OUTSIDE_COLLECTIVE,
    STANDING_OTHER_KERNEL,
    STANDING_OTHER_PLACE,
    STANDING_OTHER_LAUNCH,
    STANDING_LEFT_BEHIND,
    STANDING_AWAITED_IDLE,
    STANDING_OTHER_COLLECTIVE,
    STANDING_FAILED_AFTER_TIMEOUT,
    STANDING_WAITING,
    STANDING_NOT_COMPARED,
    STANDING_UNKNOWN,
    STANDING_IDLE,
};

/* The job as a whole, which each group is judged against. Counts are of ranks. */
struct census {
    struct map activities;      /* how many, by report_activity_key */
    const struct report *usual; /* of the ranks that are taken to wait for the others, or NULL */
    uint64_t usual_size;
    uint64_t busy, idle, timed_out; /* those that have timed out count as busy too */
    bool any_first, any_missing;
};

/* Sets the group's `reason`. The job's groups must be sorted. */
struct error *job_group_explain(const struct job_view *job, const struct census *census,
                                struct job_group *group);
