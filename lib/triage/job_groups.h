/*
 * Dumps are gathered in subgroups, each of one place, one launch and one moment. A subgroup is a
 * `struct job_group`. Once the attempts are known, the subgroups of each are joined into groups.
 */
#pragma once

#include "triage/job.h"

/* Equal for the dumps of one subgroup. */
struct hash128 job_subgroup_key(const struct report *report);

/* Shares the report if it is the subgroup's earliest. */
struct error *job_subgroup_add(struct job_group *subgroup, const char *path, struct report *report);

/* Joins the subgroups, counts their ranks, and compares their launches. */
struct error *job_join_subgroups(struct job_view *job);

void job_group_release(struct job_group *group);
