/* The order in which a job's ranks failed, and how far the timestamps prove it. */
#pragma once

#include "triage/job.h"

/*
 * Negative if `a` is the likelier cause: it failed earlier or, within one second, shows fewer signs
 * of being a consequence.
 */
int failures_compare(const struct job_group *a, const struct job_group *b);

/* Sets `reason` and `order_proved` of a group that failed. The job's groups must be sorted. */
struct error *failure_explain(const struct job_view *job, struct job_group *group);
