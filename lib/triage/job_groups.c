#include "triage/job_groups.h"

#include "triage/job_activity.h"
#include "triage/job_attempts.h"
#include "triage/job_roles.h"

/* Whether an idle process is a rank is known only at the end, so each is kept apart until then. */
static uint64_t idle_key(const struct report *report)
{
    const label_list *labels = &report->origin.labels;
    const uint32_t rank = rank_parse(labels_get(labels, "rank")),
                   pid = rank_parse(labels_get(labels, "pid"));
    return rank == NO_RANK || pid == NO_RANK ? rank == NO_RANK
                                             : hash128_chain_number(map_key(rank, 0), pid).low;
}

/* Failures are ordered by the second. The times of other dumps only tell attempts apart. */
struct hash128 job_subgroup_key(const struct report *report)
{
    const uint64_t moment =
        report->origin.time / (crash_kind_is_a_stop(report->kind) ? 1 : SHORTEST_RESTART_SECONDS);
    return hash128_chain_number(hash128_chain_number(report_place_key(report), moment),
                                report->kind == CRASH_IDLE ? idle_key(report)
                                                           : report_launch_key(report));
}

static void keep_earliest(struct job_group *group, const struct job_dump *dump,
                          struct report *report)
{
    if (group->report && job_dumps_compare(dump, &group->shown) >= 0)
        return;
    report_free(group->report);
    group->report = report_share(report);
    group->shown = *dump;
}

struct error *job_subgroup_add(struct job_group *subgroup, const char *path, struct report *report)
{
    const label_list *labels = &report->origin.labels;
    const char *host = labels_get(labels, "host");
    const uint32_t pid = rank_parse(labels_get(labels, "pid"));
    const struct job_dump added = {
        .time = report->origin.time ?: TIME_UNKNOWN,
        .rank = rank_parse(labels_get(labels, "rank")),
        .pid = pid == NO_RANK ? 0 : pid,
        .status = report->problem ? report->status : NULL,
    };
    TRY(VECTOR_PUSH(&subgroup->dumps, added));
    struct job_dump *dump = &subgroup->dumps.items[subgroup->dumps.count - 1];
    TRY(string_copy(&dump->path, path));
    if (host)
        TRY(string_copy(&dump->host, host));
    keep_earliest(subgroup, dump, report);
    return NULL;
}

void job_group_release(struct job_group *group)
{
    VECTOR_EACH (dump, &group->dumps) {
        free(dump->path);
        free(dump->host);
    }
    free(group->dumps.items);
    free(group->ranks.items);
    free(group->reason);
    report_free(group->report);
    *group = (struct job_group){0};
}

/* Leaves `subgroup` empty. */
static struct error *absorb(struct job_group *group, struct job_group *subgroup)
{
    TRY(VECTOR_RESERVE(&group->dumps, group->dumps.count + subgroup->dumps.count));
    VECTOR_EACH (dump, &subgroup->dumps)
        group->dumps.items[group->dumps.count++] = *dump;
    subgroup->dumps.count = 0;
    if (group->launch.is_usual && subgroup->launch.differs)
        group->launch = subgroup->launch;
    keep_earliest(group, &subgroup->shown, subgroup->report);
    job_group_release(subgroup);
    return NULL;
}

/* Joins the groups that have one place and one role. An odd launch is always kept apart. */
static struct error *join(struct job_view *job, bool by_launch)
{
    SCOPED(map_release) struct map indexes = {0};
    struct job_group *groups = job->groups.items;
    size_t kept = 0;
    for (size_t i = 0; i < job->groups.count; i++) {
        const struct report *report = groups[i].report;
        const uint64_t launch =
            by_launch || groups[i].launch.is_odd ? report_launch_key(report) : 0;
        const struct hash128 key =
            hash128_chain_number(hash128_chain_number(report_place_key(report), groups[i].role),
                                 groups[i].is_helper ? 1 : launch);
        size_t index;
        if (map_get(&indexes, key, &index)) {
            TRY(absorb(&groups[index], &groups[i]));
            continue;
        }
        TRY(map_put(&indexes, key, kept));
        const struct job_group moved = groups[i];
        groups[i] = (struct job_group){0};
        groups[kept++] = moved;
    }
    job->groups.count = kept;
    return NULL;
}

static bool has_rank(const struct job_view *job, const struct job_dump *dump)
{
    return dump->rank != NO_RANK && !job->ranks_are_shared;
}

/* Adds 1 to `*count` unless the dump's process is in `seen`. A dump without a pid always counts. */
static struct error *count_process(struct map *seen, const struct job_dump *dump, size_t *count)
{
    const struct hash128 process = hash128_chain_text(map_key(dump->pid, 0), dump->host);
    *count += !dump->pid || !map_has(seen, process);
    return dump->pid ? map_put(seen, process, 0) : NULL;
}

static struct error *count_group(const struct job_view *job, struct job_group *group)
{
    SCOPED(vector_release) rank_list ranks = {0};
    SCOPED(map_release) struct map processes = {0};
    group->ranks.count = group->unranked = 0;
    VECTOR_EACH (dump, &group->dumps)
        TRY(has_rank(job, dump) ? VECTOR_PUSH(&ranks, dump->rank)
                                : count_process(&processes, dump, &group->unranked));
    return rank_set_fill(&group->ranks, &ranks, NULL);
}

static struct error *count_job(struct job_view *job)
{
    SCOPED(vector_release) rank_list ranks = {0};
    SCOPED(map_release) struct map processes = {0};
    VECTOR_EACH (group, &job->groups) {
        job->dump_count += group->dumps.count;
        VECTOR_EACH (dump, &group->dumps)
            TRY(has_rank(job, dump) ? VECTOR_PUSH(&ranks, dump->rank)
                                    : count_process(&processes, dump, &job->unranked));
    }
    TRY(rank_set_fill(&job->ranks, &ranks, &job->repeated));
    /* If no dump has a rank, do not report every rank as missing. */
    return ranks.count ? rank_set_gaps(&job->ranks, job->world_size, &job->missing) : NULL;
}

static struct error *add_to(struct map *sums, struct hash128 key, size_t amount, size_t *sum)
{
    *sum = 0;
    map_get(sums, key, sum);
    *sum += amount;
    return map_put(sums, key, *sum);
}

/* Among the ranks of one activity, a launch is odd if twice as many ranks agree on another. */
static struct error *compare_launches(struct job_view *job)
{
    SCOPED(map_release)
    struct map by_activity = {0}, by_launch = {0}, commonest = {0}, most_ranks = {0};
    VECTOR_EACH (group, &job->groups) {
        const struct hash128 activity = report_activity_key(group->report);
        const uint64_t launch = report_launch_key(group->report);
        size_t all, alike, most = 0;
        if (!launch)
            continue;
        TRY(add_to(&by_activity, activity, job_group_size(group), &all));
        TRY(add_to(&by_launch, hash128_chain_number(activity, launch), job_group_size(group),
                   &alike));
        map_get(&most_ranks, activity, &most);
        if (alike > most)
            TRY(map_put(&most_ranks, activity, alike)
                    ?: map_put(&commonest, activity, (size_t)(group - job->groups.items)));
    }
    VECTOR_EACH (group, &job->groups) {
        const struct hash128 activity = report_activity_key(group->report);
        const uint64_t launch = report_launch_key(group->report);
        size_t all = 0, most = 0, index;
        if (!launch || !map_get(&commonest, activity, &index))
            continue;
        map_get(&by_activity, activity, &all);
        map_get(&most_ranks, activity, &most);
        const struct report *usual = job->groups.items[index].report;
        group->launch = (struct launch_comparison){
            .differs = most < all,
            .is_odd = launch != report_launch_key(usual) && 2 * (all - most) <= most,
            .usual = usual->launch,
            .own = group->report->launch,
            .is_usual = launch == report_launch_key(usual),
            .usual_ranks = most,
        };
    }
    return NULL;
}

struct error *job_join_subgroups(struct job_view *job)
{
    job_find_first(job);
    TRY(join(job, true));
    VECTOR_EACH (group, &job->groups)
        TRY(count_group(job, group));
    TRY(compare_launches(job) ?: join(job, false));
    VECTOR_EACH (group, &job->groups) {
        VECTOR_SORT(&group->dumps, job_dumps_compare);
        TRY(count_group(job, group));
    }
    return count_job(job);
}
