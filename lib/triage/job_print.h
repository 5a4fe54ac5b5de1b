/* Prints jobs as text or Markdown, and as JSON lines, which schemas/job.schema.json describes. */
#pragma once

#include "base/printer.h"
#include "report/text.h"
#include "triage/triage.h"

/*
 * Prints each job's groups. With --job and without --brief, the likeliest culprits get all their
 * facts. `list` must write to `printer`.
 */
struct error *triage_print_jobs(const struct fact_list *list, const struct triage *triage,
                                struct printer *printer);

/* "attempt 2 of 3, step 0, restart 1"; empty for a job that has only one. */
struct short_text job_attempt_words(const struct job_view *job);

/* The ranks of a group or, without ranks, "pid 4711", "7 processes" or "7 dumps". */
void job_group_print_members(struct buffer *out, const struct job_group *group);

/* Lists the caveats on the job's roles, as sentences without a full stop. Returns their number. */
#define MOST_JOB_NOTES 3
size_t job_list_notes(const struct job_view *job, const char *notes[MOST_JOB_NOTES]);

/* A line for each group. */
struct error *job_set_emit(const struct job_set *set, struct printer *printer);
