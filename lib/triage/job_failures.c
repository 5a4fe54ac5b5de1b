#include "triage/job_failures.h"

#include "triage/job_activity.h"
#include "triage/job_attempts.h"

/* Timestamps that differ by one may be an instant apart. */
#define LEAST_PROVING_SECONDS 2

/* Why a dump is not proved to be earlier than another. The highest that applies is reported. */
enum doubt {
    DOUBT_NONE,
    DOUBT_CUT_DUMP,
    DOUBT_UNNAMED_HOST,
    DOUBT_TWO_HOSTS,
    DOUBT_ATTEMPT,
    DOUBT_RESOLUTION,
    DOUBT_NO_TIME,
};

static const char *const doubts[] = {
    [DOUBT_CUT_DUMP] = "a salvaged dump may have lost its fault",
    [DOUBT_UNNAMED_HOST] = "the dumps do not say whose clock they used",
    [DOUBT_TWO_HOSTS] = "the hosts' clocks may differ",
    [DOUBT_ATTEMPT] = "the dumps may be of different attempts",
    [DOUBT_RESOLUTION] = "timestamps count whole seconds",
    [DOUBT_NO_TIME] = "a dump has no timestamp",
};

/*
 * Counts signs that a failure followed from another. A rank that loses a peer dies in a collective,
 * or of a trap that may be an unrecognised timeout.
 */
static unsigned signs_of_following(const struct report *report)
{
    return (unsigned)report->collective.is_running + (report->kind == CRASH_TRAP);
}

int failures_compare(const struct job_group *a, const struct job_group *b)
{
    return compare_u64(a->shown.time, b->shown.time)
               ?: compare_u64(signs_of_following(a->report), signs_of_following(b->report));
}

static enum doubt doubt_between(const struct job_view *job, const struct job_dump *earlier,
                                const struct job_dump *later)
{
    if (earlier->time == TIME_UNKNOWN || later->time == TIME_UNKNOWN)
        return DOUBT_NO_TIME;
    if (later->time < earlier->time || later->time - earlier->time < LEAST_PROVING_SECONDS)
        return DOUBT_RESOLUTION;
    if (job->may_span_attempts || later->time - earlier->time >= LONGEST_ATTEMPT_SECONDS)
        return DOUBT_ATTEMPT;
    if (!earlier->host || !later->host)
        return DOUBT_UNNAMED_HOST;
    return strcmp(earlier->host, later->host) == 0 ? DOUBT_NONE : DOUBT_TWO_HOSTS;
}

static bool is_one_rank(const struct job_dump *a, const struct job_dump *b)
{
    const bool same_label = a->rank == b->rank && (a->rank != NO_RANK || (a->pid && b->pid));
    return a == b || (same_label && !job_dumps_differ_in_process(a, b));
}

/* How a group's dumps relate to the job's first failure, leaving out that rank's own dumps. */
struct followers {
    enum doubt doubt;
    uint64_t earliest, latest; /* TIME_UNKNOWN and 0 if none failed at a known time */
    bool any;                  /* some dump shows a failure */
};

static void add_followers(struct followers *followers, const struct job_view *job,
                          const struct job_group *group)
{
    const struct job_dump *first = job->groups.items[0].dumps.items;
    const bool failed = report_has_failed(group->report);
    if (!failed && group->report->kind != CRASH_UNKNOWN)
        return;
    VECTOR_EACH (dump, &group->dumps) {
        if (is_one_rank(first, dump))
            continue;
        enum doubt doubt = doubt_between(job, first, dump);
        if (doubt && !failed)
            doubt = DOUBT_CUT_DUMP;
        if (doubt > followers->doubt)
            followers->doubt = doubt;
        followers->any |= failed;
        if (failed && dump->time != TIME_UNKNOWN) {
            followers->earliest = min_u64(followers->earliest, dump->time);
            followers->latest = max_u64(followers->latest, dump->time);
        }
    }
}

static void describe_first(struct buffer *out, const struct job_view *job,
                           const struct followers *others)
{
    const uint64_t time = job->groups.items[0].shown.time;
    uint64_t firsts = 0;
    VECTOR_EACH (group, &job->groups)
        firsts += group->role == ROLE_FIRST ? job_group_size(group) : 0;
    if (!others->any)
        buffer_text(out, "no other rank's dump shows a failure");
    else if (firsts > 1)
        buffer_printf(out, "%" PRIu64 " ranks failed%s", firsts,
                      time == TIME_UNKNOWN ? "" : " in the earliest second");
    else if (others->earliest == time)
        buffer_text(out, "the others' failures may follow from this one");
    else if (others->earliest == TIME_UNKNOWN)
        buffer_text(out, "no other rank is known to have failed earlier");
    else
        buffer_printf(out, "failed %" PRIu64 " s before any other rank", others->earliest - time);
}

static void describe_later(struct buffer *out, const struct report *report, uint64_t first_time,
                           const struct followers *own)
{
    buffer_text(out, report->kind == CRASH_TRAP ? "trapped" : "failed");
    if (report->collective.is_running)
        buffer_text(out, " in a collective");
    if (!own->any)
        buffer_text(out, " again");
    else if (own->earliest == TIME_UNKNOWN)
        buffer_text(out, " too");
    else if (own->latest == first_time)
        buffer_text(out, " in the same second");
    else if (own->earliest == own->latest)
        buffer_printf(out, " %" PRIu64 " s later", own->latest - first_time);
    else
        buffer_printf(out, " %" PRIu64 " to %" PRIu64 " s later", own->earliest - first_time,
                      own->latest - first_time);
}

struct error *failure_explain(const struct job_view *job, struct job_group *group)
{
    SCOPED(buffer_release) struct buffer reason = {0};
    struct followers followers = {.earliest = TIME_UNKNOWN};
    if (group->role == ROLE_FIRST) {
        VECTOR_EACH (other, &job->groups)
            add_followers(&followers, job, other);
        describe_first(&reason, job, &followers);
    } else {
        add_followers(&followers, job, group);
        describe_later(&reason, group->report, job->groups.items[0].shown.time, &followers);
    }
    group->order_proved = !followers.doubt;
    if (followers.doubt)
        buffer_printf(&reason, "; the order is not proved: %s", doubts[followers.doubt]);
    return buffer_take_string(&reason, &group->reason);
}
