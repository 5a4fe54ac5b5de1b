/*
 * Infers which dumps belong to a restart of a job when labels do not say so, and whether the label
 * `rank` can be trusted.
 */
#pragma once

#include "triage/job.h"

/* No job fails, starts again and reaches its GPUs in less time. */
#define SHORTEST_RESTART_SECONDS 10

/* Ranks give up on a lost peer after 10 or 30 minutes, so a failure after this is unrelated. */
#define LONGEST_ATTEMPT_SECONDS (45 * 60)

/* The indexes of the subgroups with which a new attempt starts, rising. */
typedef VECTOR(size_t) attempt_starts;

/* Sorts the job's subgroups by time, and finds where attempts after the first start. */
struct error *job_find_attempts(struct job_view *job, attempt_starts *starts);

/* Moves the subgroups that are too late for their `job_restart` to the job with the next count. */
struct error *job_move_late_subgroups(struct job_view *earlier, struct job_view *later);

/* Sets `ranks_are_shared` and `may_span_attempts` of one attempt, and `is_helper` of its subgroups.
 */
struct error *job_check_ranks(struct job_view *job);
