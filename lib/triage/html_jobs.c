#include "triage/html_jobs.h"

#include "report/hang.h"
#include "report/html_report.h"
#include "triage/job_print.h"
#include "triage/words.h"

#define MOST_JOBS 8
#define MOST_GROUPS 8
#define MOST_DRAWN_RANKS 512

static bool has_rank(const rank_set *set, uint32_t rank)
{
    VECTOR_EACH (range, set)
        if (range->first <= rank && rank <= range->last)
            return true;
    return false;
}

/* A rank that left several dumps gets the role of its first, most suspect group. */
static const char *role_of(const struct job_view *job, uint32_t rank)
{
    VECTOR_EACH (group, &job->groups)
        if (has_rank(&group->ranks, rank))
            return job_role_name(group->role);
    return "missing";
}

static void add_ranks(struct view *view, const struct job_view *job)
{
    const uint64_t count = rank_set_count(&job->ranks) + rank_set_count(&job->missing);
    if (!job->ranks.count || count > MOST_DRAWN_RANKS)
        return;
    for (uint32_t rank = 0; rank < count; rank++) {
        view_open(view, "rank");
        view_printf(view, "number", "%" PRIu32, rank);
        view_text(view, "role", role_of(job, rank));
        view_close(view);
    }
}

static void add_rank_set(struct view *view, const char *key, const rank_set *set)
{
    if (set->count)
        rank_set_print(view_add(view, key), set);
}

static void add_group(struct view *view, const struct job_group *group)
{
    const struct report *report = group->report;
    view_open(view, "group");
    view_text(view, "role", job_role_name(group->role));
    view_text(view, "reason", group->reason);
    job_group_print_members(view_add(view, "members"), group);
    view_text(view, "host", job_group_host(group));
    view_title(view, report);
    view_text(view, "assertion", report->assertion.expression);
    if (group->wait)
        wait_group_print(view_add(view, "cause"), &report->hang, group->wait);
    else if (report->diagnosis.cause.action)
        report_print_cause(view_add(view, "cause"), report);
    view_stack(view, group->wait ? &group->wait->frames : &report->frames);
    view_text(view, "path", group->dumps.items[0].path);
    view_text(view, "time", format_minute(group->dumps.items[0].time).text);
    view_close(view);
}

static void add_notes(struct view *view, const struct job_view *job)
{
    const char *notes[MOST_JOB_NOTES];
    const size_t count = job_list_notes(job, notes);
    for (size_t i = 0; i < count; i++) {
        view_open(view, "job_note");
        view_text(view, "text", notes[i]);
        view_close(view);
    }
}

static void add_job(struct view *view, const struct job_view *job, bool alone)
{
    const size_t shown = min_u64(job->groups.count, MOST_GROUPS);
    view_open(view, "job");
    view_flag(view, "open", alone);
    view_text(view, "name", job->has_other_names ? NULL : job->name);
    view_text(view, "attempt", job->attempt_count > 1 ? job_attempt_words(job).text : NULL);
    add_notes(view, job);
    view_amount(view, "dumps", job->dump_count, "dump");
    view_count(view, "world_size", job->world_size);
    view_flag(view, "unranked", job->unranked);
    add_rank_set(view, "missing", &job->missing);
    add_rank_set(view, "repeated", &job->repeated);
    add_ranks(view, job);
    for (size_t i = 0; i < shown; i++)
        add_group(view, &job->groups.items[i]);
    view_count(view, "more_groups", job->groups.count - shown);
    view_close(view);
}

void view_jobs(struct view *view, const struct job_set *set)
{
    const size_t shown = min_u64(set->jobs.count, MOST_JOBS);
    for (size_t i = 0; i < shown; i++)
        add_job(view, &set->jobs.items[i], set->jobs.count == 1);
    view_count(view, "more_jobs", set->jobs.count - shown);
}
