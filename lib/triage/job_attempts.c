#include "triage/job_attempts.h"

/* A dump with a rank, and the subgroup that it is in. */
struct attempt_dump {
    const struct job_dump *dump;
    size_t subgroup;
};

typedef VECTOR(struct attempt_dump) attempt_dumps;

static int compare_sightings(const void *left, const void *right)
{
    const struct attempt_dump *a = left, *b = right;
    return compare_u64(a->dump->rank, b->dump->rank) ?: job_dumps_compare(a->dump, b->dump);
}

static struct hash128 key_of_host(const struct job_dump *dump)
{
    return hash128_chain_text(map_key(0, 0), dump->host);
}

/* By rank, and then by time. */
static struct error *list_sightings(const struct job_view *job, attempt_dumps *seen)
{
    for (size_t i = 0; i < job->groups.count; i++)
        VECTOR_EACH (dump, &job->groups.items[i].dumps)
            if (dump->rank != NO_RANK)
                TRY(VECTOR_PUSH(seen, (struct attempt_dump){dump, i}));
    VECTOR_SORT(seen, compare_sightings);
    return NULL;
}

/* Whether the sighting at `index` has the same rank as the previous one, but another process. */
static bool rank_recurs(const attempt_dumps *seen, size_t index)
{
    const struct job_dump *earlier = seen->items[index - 1].dump, *later = seen->items[index].dump;
    return earlier->rank == later->rank && job_dumps_differ_in_process(earlier, later);
}

/* The seconds since the previous sighting; 0 if a time is unknown. */
static uint64_t seconds_before(const attempt_dumps *seen, size_t index)
{
    const uint64_t time = seen->items[index].dump->time;
    return time == TIME_UNKNOWN ? 0 : time - seen->items[index - 1].dump->time;
}

static struct error *some_host_has_several_ranks(const attempt_dumps *seen, bool *has)
{
    SCOPED(map_release) struct map rank_of_host = {0};
    *has = false;
    VECTOR_EACH (sighting, seen) {
        const struct hash128 host = key_of_host(sighting->dump);
        size_t rank;
        *has |= map_get(&rank_of_host, host, &rank) && rank != sighting->dump->rank;
        TRY(map_put(&rank_of_host, host, sighting->dump->rank));
    }
    return NULL;
}

/*
 * Whether a rank identifies a process. It may not, because workers that a Slurm task spawns inherit
 * its rank. That is ruled out if some host has several ranks, and no two processes have the same
 * rank at the same time.
 */
static struct error *ranks_name_processes(const attempt_dumps *seen, bool *they_do)
{
    *they_do = false;
    for (size_t i = 1; i < seen->count; i++)
        if (rank_recurs(seen, i) && seconds_before(seen, i) < SHORTEST_RESTART_SECONDS)
            return NULL;
    return some_host_has_several_ranks(seen, they_do);
}

/* For each subgroup, sets `earlier` to 1 more than the latest subgroup that is of an earlier
 * attempt. */
static struct error *mark_recurring_ranks(const struct job_view *job, size_t *earlier)
{
    SCOPED(vector_release) attempt_dumps seen = {0};
    bool trusted;
    TRY(list_sightings(job, &seen) ?: ranks_name_processes(&seen, &trusted));
    const uint64_t least = trusted ? SHORTEST_RESTART_SECONDS : LONGEST_ATTEMPT_SECONDS;
    for (size_t i = 1; i < seen.count; i++) {
        const size_t before = seen.items[i - 1].subgroup, subgroup = seen.items[i].subgroup;
        if (rank_recurs(&seen, i) && seconds_before(&seen, i) >= least && before < subgroup)
            earlier[subgroup] = max_u64(earlier[subgroup], before + 1);
    }
    return NULL;
}

/* Snapshots are skipped, because a snapshot may be requested at any time after a failure. */
static void mark_late_failures(const struct job_view *job, size_t *earlier)
{
    const struct job_group *subgroups = job->groups.items;
    size_t last = SIZE_MAX;
    for (size_t i = 0; i < job->groups.count && subgroups[i].shown.time != TIME_UNKNOWN; i++) {
        if (!crash_kind_is_a_stop(subgroups[i].report->kind))
            continue;
        if (last != SIZE_MAX &&
            subgroups[i].shown.time - subgroups[last].shown.time >= LONGEST_ATTEMPT_SECONDS)
            earlier[i] = max_u64(earlier[i], last + 1);
        last = i;
    }
}

/* Of the subgroups from `first` to `last`, the one that follows the longest silence. */
static size_t after_longest_gap(const struct job_group *subgroups, size_t first, size_t last)
{
    size_t found = first;
    for (size_t i = first + 1; i <= last; i++)
        if (subgroups[i].shown.time - subgroups[i - 1].shown.time >
            subgroups[found].shown.time - subgroups[found - 1].shown.time)
            found = i;
    return found;
}

static int compare_subgroups(const void *left, const void *right)
{
    const struct job_group *a = left, *b = right;
    return job_dumps_compare(&a->shown, &b->shown);
}

struct error *job_find_attempts(struct job_view *job, attempt_starts *starts)
{
    OWNED(free) size_t *earlier = NULL;
    VECTOR_SORT(&job->groups, compare_subgroups);
    TRY(ALLOC(&earlier, job->groups.count));
    TRY(mark_recurring_ranks(job, earlier));
    /* Dumps without a label `job` were put together by the user, so time does not split them. */
    if (job->name)
        mark_late_failures(job, earlier);
    size_t start = 0;
    for (size_t i = 0; i < job->groups.count; i++) {
        if (earlier[i] <= start)
            continue;
        start = after_longest_gap(job->groups.items, earlier[i], i);
        TRY(VECTOR_PUSH(starts, start));
    }
    return NULL;
}

/*
 * A node's torchrun counts only the restarts that its own workers caused, so the nodes of one
 * attempt may differ in `job_restart`. But once a later attempt has begun, the earlier one has no
 * process left to write a dump.
 */
struct error *job_move_late_subgroups(struct job_view *earlier, struct job_view *later)
{
    SCOPED(map_release) struct map hosts = {0};
    uint64_t begun = TIME_UNKNOWN;
    VECTOR_EACH (subgroup, &later->groups) {
        begun = min_u64(begun, subgroup->shown.time);
        VECTOR_EACH (dump, &subgroup->dumps)
            TRY(map_put(&hosts, key_of_host(dump), 0));
    }
    TRY(VECTOR_RESERVE(&later->groups, later->groups.count + earlier->groups.count));
    size_t kept = 0;
    VECTOR_EACH (subgroup, &earlier->groups) {
        const uint64_t time = subgroup->shown.time;
        bool is_late = time != TIME_UNKNOWN && time + SHORTEST_RESTART_SECONDS > begun;
        VECTOR_EACH (dump, &subgroup->dumps)
            is_late &= dump->host && !map_has(&hosts, key_of_host(dump));
        if (is_late)
            later->groups.items[later->groups.count++] = *subgroup;
        else
            earlier->groups.items[kept++] = *subgroup;
    }
    earlier->groups.count = kept;
    return NULL;
}

static bool is_idle(const struct job_group *subgroup)
{
    return subgroup->report->kind == CRASH_IDLE;
}

/* Notes for each rank its process that was not idle. `*unique` is false if a rank has several. */
static struct error *find_workers(const struct job_view *job, const attempt_dumps *seen,
                                  struct map *workers, bool *unique)
{
    *unique = true;
    VECTOR_EACH (sighting, seen) {
        size_t index;
        if (is_idle(&job->groups.items[sighting->subgroup]))
            continue;
        const struct hash128 rank = map_key(sighting->dump->rank, 0);
        if (map_get(workers, rank, &index))
            *unique &= !job_dumps_differ_in_process(seen->items[index].dump, sighting->dump);
        TRY(map_put(workers, rank, (size_t)(sighting - seen->items)));
    }
    return NULL;
}

/*
 * A rank's helper, such as the process that writes its checkpoints, inherits its rank. It is idle,
 * and must not be taken for a rank that the others wait for.
 */
static void mark_helpers(struct job_view *job, const attempt_dumps *seen, const struct map *workers)
{
    VECTOR_EACH (subgroup, &job->groups) {
        size_t index;
        subgroup->is_helper =
            is_idle(subgroup) && subgroup->shown.pid &&
            map_get(workers, map_key(subgroup->shown.rank, 0), &index) &&
            job_dumps_differ_in_process(seen->items[index].dump, &subgroup->shown);
        for (size_t i = 0; subgroup->is_helper && i < subgroup->dumps.count; i++)
            subgroup->dumps.items[i].rank = subgroup->shown.rank = NO_RANK;
    }
}

/* If every rank has left a dump, an idle process without a rank is none of them. */
static void mark_launchers(struct job_view *job, size_t rank_count)
{
    VECTOR_EACH (subgroup, &job->groups)
        subgroup->is_helper |= is_idle(subgroup) && subgroup->shown.rank == NO_RANK &&
                               job->world_size > 1 && rank_count >= job->world_size;
}

static void ignore_ranks(struct job_view *job)
{
    job->ranks_are_shared = true;
    /* The only task of a step has no peers, and so no launcher that restarts them. */
    job->may_span_attempts =
        job->world_size > 1 && job->labels.step == NO_RANK && job->labels.restart == NO_RANK;
    job->world_size = 0;
}

struct error *job_check_ranks(struct job_view *job)
{
    SCOPED(vector_release) attempt_dumps seen = {0};
    SCOPED(map_release) struct map workers = {0};
    bool recurs = false, unique, several;
    TRY(list_sightings(job, &seen) ?: find_workers(job, &seen, &workers, &unique));
    TRY(some_host_has_several_ranks(&seen, &several));
    size_t rank_count = seen.count != 0;
    for (size_t i = 1; i < seen.count; i++) {
        recurs |= rank_recurs(&seen, i);
        rank_count += seen.items[i].dump->rank != seen.items[i - 1].dump->rank;
    }
    if (recurs && !(unique && several))
        ignore_ranks(job);
    else if (recurs && seen.items)
        mark_helpers(job, &seen, &workers);
    mark_launchers(job, rank_count);
    return NULL;
}
