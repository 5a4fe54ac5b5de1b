/* Which of a job's groups is the likeliest culprit, and why. */
#pragma once

#include "triage/job.h"

/* Gives ROLE_FIRST to the subgroups with the earliest failure, and ROLE_FAILED to later ones. */
void job_find_first(struct job_view *job);

/* Settles the roles and reasons, and sorts the groups. Their ranks must have been counted. */
struct error *job_order_groups(struct job_view *job);
