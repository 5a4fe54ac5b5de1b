#include "triage/job.h"

#include "triage/job_attempts.h"
#include "triage/job_groups.h"
#include "triage/job_roles.h"

const char *job_role_name(enum job_role role)
{
    static const char *const names[] = {
        [ROLE_FIRST] = "first",     [ROLE_FAILED] = "failed", [ROLE_ODD] = "odd",
        [ROLE_WAITING] = "waiting", [ROLE_IDLE] = "idle",
    };
    return names[role];
}

uint64_t job_group_size(const struct job_group *group)
{
    return rank_set_count(&group->ranks) + group->unranked;
}

const char *job_group_host(const struct job_group *group)
{
    const char *host = group->dumps.items[0].host;
    VECTOR_EACH (dump, &group->dumps)
        if (!host || !dump->host || strcmp(dump->host, host) != 0)
            return NULL;
    return host;
}

int job_dumps_compare(const void *left, const void *right)
{
    const struct job_dump *a = left, *b = right;
    const int order = compare_u64(a->time, b->time) ?: !b->status - !a->status;
    return order ?: compare_u64(a->rank, b->rank) ?: strcmp(a->path, b->path);
}

bool job_dumps_differ_in_process(const struct job_dump *a, const struct job_dump *b)
{
    return (a->pid && b->pid && a->pid != b->pid) ||
           (a->host && b->host && strcmp(a->host, b->host) != 0);
}

static struct error *job_for(struct job_set *set, const label_list *labels, struct job_view **job)
{
    const char *name = labels_get(labels, "job");
    const struct attempt_labels attempt = {
        .requeue = rank_parse(labels_get(labels, "job_requeue")),
        .step = rank_parse(labels_get(labels, "job_step")),
        .restart = rank_parse(labels_get(labels, "job_restart")),
    };
    const struct hash128 key = hash128_chain_text(
        hash128_chain(map_key(0, 0), &attempt, sizeof attempt), set->as_one ? NULL : name);
    size_t index = set->jobs.count;
    if (!map_get(&set->by_name, key, &index))
        TRY(VECTOR_PUSH(&set->jobs, (struct job_view){.labels = attempt})
                ?: map_put(&set->by_name, key, index));
    struct job_view *found = *job = &set->jobs.items[index];
    if (!name)
        return NULL;
    const int order = found->name ? strcmp(name, found->name) : -1;
    found->has_other_names |= found->name && order;
    if (order >= 0)
        return NULL;
    free(TAKE(found->name));
    return string_copy(&found->name, name);
}

static struct error *subgroup_for(struct job_set *set, struct job_view *job,
                                  const struct report *report, struct job_group **subgroup)
{
    const struct hash128 key =
        hash128_chain_number(job_subgroup_key(report), (size_t)(job - set->jobs.items));
    size_t index = job->groups.count;
    if (!map_get(&set->by_subgroup, key, &index)) {
        TRY(VECTOR_PUSH(&job->groups, (struct job_group){0}));
        TRY(map_put(&set->by_subgroup, key, index));
    }
    *subgroup = &job->groups.items[index];
    return NULL;
}

static void drop_map(struct hang *hang)
{
    free(TAKE(hang->map.items));
    hang->map.count = hang->map.capacity = 0;
}

struct error *job_set_gather(struct job_set *set, const char *path, struct report *report)
{
    const label_list *labels = &report->origin.labels;
    const uint32_t world_size = rank_parse(labels_get(labels, "world_size"));
    struct job_view *job;
    struct job_group *subgroup;
    if (!labels_get(labels, "job") && !set->as_one)
        return NULL;
    if (!set->keeps_maps)
        drop_map(&report->hang);
    TRY(job_for(set, labels, &job));
    TRY(subgroup_for(set, job, report, &subgroup));
    if (world_size != NO_RANK && world_size > job->world_size)
        job->world_size = world_size;
    return job_subgroup_add(subgroup, path, report);
}

static void job_release(struct job_view *job)
{
    VECTOR_EACH (group, &job->groups)
        job_group_release(group);
    free(job->groups.items);
    free(job->ranks.items);
    free(job->missing.items);
    free(job->repeated.items);
    free(job->name);
}

static int compare_steps(const struct job_view *a, const struct job_view *b)
{
    const int order =
        name_compare(a->name, b->name) ?: compare_u64(a->labels.requeue, b->labels.requeue);
    return order ?: compare_u64(a->labels.step, b->labels.step);
}

static int compare_restarts(const void *left, const void *right)
{
    const struct job_view *a = left, *b = right;
    return compare_steps(a, b) ?: compare_u64(a->labels.restart, b->labels.restart);
}

static struct error *align_restarts(struct job_set *set)
{
    struct job_view *jobs = set->jobs.items;
    size_t kept = 0;
    VECTOR_SORT(&set->jobs, compare_restarts);
    for (size_t i = 1; i < set->jobs.count; i++)
        if (jobs[i].labels.restart != NO_RANK && compare_steps(&jobs[i - 1], &jobs[i]) == 0)
            TRY(job_move_late_subgroups(&jobs[i - 1], &jobs[i]));
    VECTOR_EACH (job, &set->jobs)
        if (job->groups.count)
            jobs[kept++] = *job;
        else
            job_release(job);
    set->jobs.count = kept;
    return NULL;
}

/* Moves the subgroups from `start` on into a job of their own, at the end of the set. */
static struct error *split_off(struct job_set *set, size_t index, size_t start)
{
    TRY(VECTOR_PUSH(&set->jobs, (struct job_view){0}));
    struct job_view *job = &set->jobs.items[index], *later = &set->jobs.items[set->jobs.count - 1];
    if (job->name)
        TRY(string_copy(&later->name, job->name));
    later->has_other_names = job->has_other_names;
    later->labels = job->labels;
    later->world_size = job->world_size;
    later->split_by_inference = job->split_by_inference = true;
    TRY(VECTOR_RESERVE(&later->groups, job->groups.count - start));
    for (size_t i = start; i < job->groups.count; i++)
        later->groups.items[later->groups.count++] = job->groups.items[i];
    job->groups.count = start;
    return NULL;
}

static struct error *split_attempts(struct job_set *set)
{
    const size_t gathered = set->jobs.count;
    for (size_t i = 0; i < gathered; i++) {
        SCOPED(vector_release) attempt_starts starts = {0};
        TRY(job_find_attempts(&set->jobs.items[i], &starts));
        while (starts.count)
            TRY(split_off(set, i, starts.items[--starts.count]));
    }
    return NULL;
}

/* The subgroups of each job are still in the order of time. */
static int compare_times(const void *left, const void *right)
{
    const struct job_view *a = left, *b = right;
    return job_dumps_compare(&a->groups.items[0].shown, &b->groups.items[0].shown);
}

static int compare_names(const void *left, const void *right)
{
    const struct job_view *a = left, *b = right;
    return strverscmp(a->name, b->name) ?: compare_times(a, b);
}

static void number_attempts(struct job_set *set)
{
    struct job_view *jobs = set->jobs.items;
    VECTOR_SORT(&set->jobs, set->as_one ? compare_times : compare_names);
    for (size_t first = 0, end = 0; first < set->jobs.count; first = end) {
        while (end < set->jobs.count &&
               (set->as_one || strcmp(jobs[first].name, jobs[end].name) == 0))
            end++;
        for (size_t i = first; i < end; i++) {
            jobs[i].attempt = i - first + 1;
            jobs[i].attempt_count = end - first;
        }
    }
}

struct error *job_set_finish(struct job_set *set)
{
    size_t kept = 0;
    TRY(align_restarts(set) ?: split_attempts(set));
    number_attempts(set);
    VECTOR_EACH (job, &set->jobs)
        TRY(job_check_ranks(job) ?: job_join_subgroups(job) ?: job_order_groups(job));
    VECTOR_EACH (job, &set->jobs)
        if (set->as_one || rank_set_count(&job->ranks) + job->unranked > 1)
            set->jobs.items[kept++] = *job;
        else
            job_release(job);
    set->jobs.count = kept;
    return NULL;
}

void job_set_release(struct job_set *set)
{
    VECTOR_EACH (job, &set->jobs)
        job_release(job);
    free(set->jobs.items);
    map_release(&set->by_name);
    map_release(&set->by_subgroup);
}
