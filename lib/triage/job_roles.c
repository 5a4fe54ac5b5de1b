#include "triage/job_roles.h"

#include "triage/job_activity.h"
#include "triage/job_failures.h"
#include "triage/job_standing.h"

static const enum job_role roles[] = {
    [STANDING_FIRST] = ROLE_FIRST,
    [STANDING_FAILED] = ROLE_FAILED,
    [STANDING_OUTSIDE_COLLECTIVE] = ROLE_ODD,
    [STANDING_OTHER_KERNEL] = ROLE_ODD,
    [STANDING_OTHER_PLACE] = ROLE_ODD,
    [STANDING_LEFT_BEHIND] = ROLE_ODD,
    [STANDING_AWAITED_IDLE] = ROLE_IDLE,
    [STANDING_OTHER_SPIN] = ROLE_ODD,
    [STANDING_OTHER_LAUNCH] = ROLE_ODD,
    [STANDING_OTHER_COLLECTIVE] = ROLE_ODD,
    [STANDING_FAILED_AFTER_TIMEOUT] = ROLE_FAILED,
    [STANDING_WAITING] = ROLE_WAITING,
    [STANDING_NOT_COMPARED] = ROLE_WAITING,
    [STANDING_UNKNOWN] = ROLE_ODD,
    [STANDING_IDLE] = ROLE_IDLE,
};

/* A rank that times out frees its memory as it exits, which may cause a later failure elsewhere. */
void job_find_first(struct job_view *job)
{
    const struct job_group *first = NULL;
    uint64_t first_timeout = TIME_UNKNOWN;
    VECTOR_EACH (group, &job->groups) {
        if (report_has_timed_out(group->report))
            first_timeout = min_u64(first_timeout, group->shown.time);
        if (report_has_failed(group->report) && (!first || failures_compare(group, first) < 0))
            first = group;
    }
    const bool follows =
        first && first->shown.time != TIME_UNKNOWN && first->shown.time > first_timeout;
    VECTOR_EACH (group, &job->groups)
        if (report_has_failed(group->report))
            group->role = follows || failures_compare(group, first) ? ROLE_FAILED : ROLE_FIRST;
        else
            group->role = ROLE_WAITING;
}

static bool is_busy(const struct report *report)
{
    return report->kind == CRASH_SNAPSHOT || report_has_timed_out(report);
}

/* A group that has only salvaged dumps may differ from the others just by what those have lost. */
static bool is_comparable(const struct job_group *group)
{
    if (!is_busy(group->report) || group->report->hang.too_many_groups)
        return false;
    VECTOR_EACH (dump, &group->dumps)
        if (!dump->status)
            return true;
    return false;
}

static bool has_waits(const struct report *report)
{
    return hang_key(&report->hang) || report->hang.may_spin || report_has_timed_out(report);
}

/* Between groups of equal size, a group that waits counts as the larger. */
static int compare_sizes(const struct job_group *a, const struct job_group *b)
{
    int order = compare_u64(job_group_size(a), job_group_size(b));
    order = order ?: has_waits(a->report) - has_waits(b->report);
    order = order ?: compare_u64(a->shown.rank, b->shown.rank);
    return order ?: strcmp(a->shown.path, b->shown.path);
}

static int compare_groups(const void *left, const void *right)
{
    const struct job_group *a = left, *b = right;
    int order = compare_u64(a->standing, b->standing) ?: a->is_helper - b->is_helper;
    if (!order && a->standing <= STANDING_FAILED)
        order = failures_compare(a, b);
    return order ?: compare_sizes(a, b);
}

static bool is_few(uint64_t count, uint64_t others)
{
    return 2 * count <= others;
}

static void census_release(struct census *census)
{
    map_release(&census->activities);
}

/* How many ranks have the same activity as this report. */
static uint64_t company_of(const struct census *census, const struct report *report)
{
    size_t ranks = 0;
    map_get(&census->activities, report_activity_key(report), &ranks);
    return ranks;
}

/* Ranks that wait for peers are the usual ranks however few they are: they wait for the rest. */
static bool is_more_usual(const struct census *census, const struct job_group *a,
                          const struct job_group *b)
{
    int order = report_awaits_peers(a->report) - report_awaits_peers(b->report);
    order = order ?: compare_u64(company_of(census, a->report), company_of(census, b->report));
    order = order ?: a->report->collective.is_running - b->report->collective.is_running;
    return (order ?: compare_sizes(a, b)) > 0;
}

static struct error *take_census(const struct job_view *job, struct census *census)
{
    const struct job_group *usual = NULL;
    uint64_t maybe_ranks = job->unranked;
    VECTOR_EACH (group, &job->groups) {
        const struct report *report = group->report;
        const uint64_t size = job_group_size(group);
        census->any_first |= group->role == ROLE_FIRST;
        census->busy += is_busy(report) ? size : 0;
        census->timed_out += report_has_timed_out(report) ? size : 0;
        census->idle += report->kind == CRASH_IDLE && !group->is_helper ? size : 0;
        maybe_ranks -= group->is_helper ? min_u64(size, maybe_ranks) : 0;
        if (is_comparable(group))
            TRY(map_put(&census->activities, report_activity_key(report),
                        company_of(census, report) + size));
    }
    VECTOR_EACH (group, &job->groups)
        if (is_comparable(group) && (!usual || is_more_usual(census, group, usual)))
            usual = group;
    census->any_missing = rank_set_count(&job->missing) > maybe_ranks;
    census->usual = usual ? usual->report : NULL;
    census->usual_size = usual ? company_of(census, usual->report) : 0;
    return NULL;
}

/* The standing of a group whose activity is unusual. STANDING_WAITING if that is not suspicious. */
static enum standing unusual_standing(const struct census *census, const struct report *report)
{
    const struct report *usual = census->usual;
    const bool same_kernels = hash128_equal(report_kernels_key(report), report_kernels_key(usual));
    const enum standing elsewhere = same_kernels                  ? STANDING_OTHER_PLACE
                                    : report_awaits_peers(report) ? STANDING_OTHER_SPIN
                                                                  : STANDING_OTHER_KERNEL;
    const bool few = is_few(company_of(census, report), census->usual_size);
    if (report->collective.is_running || report_has_timed_out(report)) {
        /* It may run the usual collective too, beside a kernel that holds it up. */
        const bool same_call =
            !same_kernels && usual->collective.name.text[0] &&
            strcmp(report->collective.name.text, usual->collective.name.text) == 0;
        return !few        ? STANDING_WAITING
               : same_call ? STANDING_OTHER_KERNEL
                           : STANDING_OTHER_COLLECTIVE;
    }
    if (!report_awaits_peers(report) && usual->collective.is_running)
        return STANDING_OUTSIDE_COLLECTIVE;
    return few || (!has_waits(report) && has_waits(usual)) ? elsewhere : STANDING_WAITING;
}

static enum standing busy_standing(const struct census *census, const struct job_group *group)
{
    const struct report *report = group->report;
    const bool timed_out = report_has_timed_out(report);
    if (!census->usual || !is_comparable(group))
        return timed_out ? STANDING_WAITING : STANDING_NOT_COMPARED;
    if (report_awaits_peers(report) && census->any_first)
        return STANDING_WAITING;
    if (!hash128_equal(report_activity_key(report), report_activity_key(census->usual))) {
        const enum standing standing = unusual_standing(census, report);
        if (standing != STANDING_WAITING)
            return standing;
    }
    if (group->launch.is_odd)
        return STANDING_OTHER_LAUNCH;
    const bool left_behind = !timed_out && !census->any_first && is_few(census->busy, census->idle);
    return left_behind ? STANDING_LEFT_BEHIND : STANDING_WAITING;
}

static enum standing standing_of(const struct census *census, const struct job_group *group)
{
    if (is_busy(group->report))
        return busy_standing(census, group);
    if (group->report->kind == CRASH_UNKNOWN)
        return STANDING_UNKNOWN;
    if (group->report->kind == CRASH_IDLE)
        return group->is_helper || census->any_first || is_few(census->busy, census->idle)
                   ? STANDING_IDLE
                   : STANDING_AWAITED_IDLE;
    if (!census->any_first)
        return STANDING_FAILED_AFTER_TIMEOUT;
    return group->role == ROLE_FIRST ? STANDING_FIRST : STANDING_FAILED;
}

static const struct wait_group *own_wait(const struct report *report, const struct report *usual)
{
    VECTOR_EACH (wait, &report->hang.groups)
        if (usual && !hang_group(&usual->hang, wait->key))
            return wait;
    return report->hang.groups.items;
}

struct error *job_order_groups(struct job_view *job)
{
    SCOPED(census_release) struct census census = {0};
    TRY(take_census(job, &census));
    VECTOR_EACH (group, &job->groups) {
        group->standing = standing_of(&census, group);
        group->role = roles[group->standing];
        group->wait = own_wait(group->report, census.usual);
    }
    VECTOR_SORT(&job->groups, compare_groups);
    VECTOR_EACH (group, &job->groups)
        TRY(job_group_explain(job, &census, group));
    return NULL;
}
