#include "report/words.h"
#include "triage/job_activity.h"
#include "triage/job_failures.h"
#include "triage/job_standing.h"

static struct short_text count_of_ranks(uint64_t count)
{
    return short_printf("%" PRIu64 " rank%s", count, plural(count));
}

static const char *activity_words(const struct report *report)
{
    if (report_has_timed_out(report))
        return "gave up waiting";
    if (report->collective.is_running)
        return "in a collective";
    return hang_key(&report->hang) ? "waiting here" : "in a kernel, at no wait that is recognised";
}

/* What to look at next, if no group comes before those that wait. */
static const char *advice(const struct job_view *job, const struct census *census,
                          const struct job_group *group)
{
    if (job->groups.items[0].standing != STANDING_WAITING)
        return "";
    if (census->any_missing)
        return "; no dump stands out, so suspect a rank that left none";
    if (group->launch.differs)
        return "; no dump stands out, but the ranks launched this kernel in different sizes";
    if (census->usual_size < census->busy)
        return "; no dump stands out, but the ranks do not all wait in the same call";
    if (census->timed_out == census->busy)
        return "; the rank that was awaited may have left no dump";
    return job->dump_count > 1 ? "; no dump stands out" : "";
}

static struct error *explain_waiting(const struct job_view *job, const struct census *census,
                                     struct job_group *group)
{
    const struct report *report = group->report;
    const uint64_t size = job_group_size(group);
    const bool all_in_collective = report->kind == CRASH_SNAPSHOT &&
                                   report->collective.is_running && job->groups.count == 1 &&
                                   size > 1 && !census->any_missing && !group->launch.differs;
    if (job->groups.items[0].standing == STANDING_WAITING && !census->any_missing &&
        group->launch.differs && !group->launch.is_usual)
        return string_format(
            &group->reason, "no rank stands out, but launches have different sizes: %s and %s",
            launch_words(&group->launch.usual).text, launch_words(&group->launch.own).text);
    if (!all_in_collective)
        return string_format(&group->reason, "%s %s%s", count_of_ranks(size).text,
                             activity_words(report), advice(job, census, group));
    return string_format(
        &group->reason,
        "all %s are in this collective; the dumps cannot tell which link is at fault%s",
        count_of_ranks(size).text,
        report->collective.name.text[0] ? ", but PyTorch's flight recorder or NCCL's RAS may" : "");
}

/* A rank that waits in another call than most may wait for a rank of which we have no dump. */
static const char *doubt(const struct census *census)
{
    return census->any_missing ? "; it may only wait for a rank that left no dump" : "";
}

struct error *job_group_explain(const struct job_view *job, const struct census *census,
                                struct job_group *group)
{
    const struct short_text usual = count_of_ranks(census->usual_size);
    char **reason = &group->reason;
    switch ((enum standing)group->standing) {
    case STANDING_FIRST:
    case STANDING_FAILED:
        return failure_explain(job, group);
    case STANDING_OUTSIDE_COLLECTIVE:
        return string_format(reason, "not in a collective, with %s waiting in one", usual.text);
    case STANDING_OTHER_KERNEL:
        return string_format(reason, "not in the same kernels as %s", usual.text);
    case STANDING_OTHER_COLLECTIVE:
        return string_format(reason, "in a collective, but not in the same call as %s%s",
                             usual.text, doubt(census));
    case STANDING_OTHER_SPIN:
        return string_format(reason, "not in the same kernels as %s%s", usual.text, doubt(census));
    case STANDING_OTHER_PLACE:
        return string_format(reason, "in the same kernel as %s, but at another place", usual.text);
    case STANDING_OTHER_LAUNCH:
        return string_format(reason, "launched %s, where %s launched %s",
                             launch_words(&group->report->launch).text,
                             count_of_ranks(group->launch.usual_ranks).text,
                             launch_words(&group->launch.usual).text);
    case STANDING_FAILED_AFTER_TIMEOUT:
        return string_copy(
            reason, "failed after another rank had given up waiting, and perhaps because of that");
    case STANDING_LEFT_BEHIND:
        return string_format(reason, "still in a kernel, with %s idle",
                             count_of_ranks(census->idle).text);
    case STANDING_AWAITED_IDLE:
        return string_format(reason, "idle, with %s %s: see what its host code does",
                             count_of_ranks(census->busy).text,
                             census->timed_out == census->busy ? "having given up waiting"
                                                               : "still in a kernel");
    case STANDING_WAITING:
        return explain_waiting(job, census, group);
    case STANDING_NOT_COMPARED:
        return string_copy(reason,
                           group->report->hang.too_many_groups
                               ? "not compared: threads wait at too many places"
                               : "not compared: a salvaged dump may differ by what it lost");
    case STANDING_UNKNOWN:
        return string_copy(reason, "too little is left of the dump to say whether the rank failed");
    case STANDING_IDLE:
        break;
    }
    return string_copy(
        reason,
        group->is_helper
            ? "no kernel was running; probably a launcher or a rank's helper, and not a rank"
            : "no kernel was running");
}
