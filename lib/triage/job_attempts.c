#include "triage/job_attempts.h"

/* A dump with a rank, and the piece that it is in. */
struct attempt_dump {
    const struct job_dump *dump;
    size_t piece;
};

typedef VECTOR(struct attempt_dump) attempt_dumps;

static int compare_sightings(const void *left, const void *right)
{
    const struct attempt_dump *a = left, *b = right;
    return compare_u64(a->dump->rank, b->dump->rank) ?: job_dumps_compare(a->dump, b->dump);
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

/*
 * Whether a rank identifies a process. It may not, because workers that a Slurm task spawns inherit
 * its rank. That is ruled out if some host has several ranks, and no two processes have the same
 * rank at the same time.
 */
static struct error *ranks_name_processes(const attempt_dumps *seen, bool *they_do)
{
    SCOPED(map_release) struct map rank_of_host = {0};
    *they_do = false;
    for (size_t i = 1; i < seen->count; i++)
        if (rank_recurs(seen, i) && seconds_before(seen, i) < SHORTEST_RESTART_SECONDS)
            return NULL;
    VECTOR_EACH (sighting, seen) {
        const struct hash128 host = hash128_chain_text(map_key(0, 0), sighting->dump->host);
        size_t rank;
        *they_do |= map_get(&rank_of_host, host, &rank) && rank != sighting->dump->rank;
        TRY(map_put(&rank_of_host, host, sighting->dump->rank));
    }
    return NULL;
}

/* For each piece, sets `earlier` to 1 more than the latest piece that is of an earlier attempt. */
static struct error *mark_recurring_ranks(const struct job_view *job, size_t *earlier)
{
    SCOPED(vector_release) attempt_dumps seen = {0};
    bool trusted;
    TRY(list_sightings(job, &seen) ?: ranks_name_processes(&seen, &trusted));
    const uint64_t least = trusted ? SHORTEST_RESTART_SECONDS : LONGEST_ATTEMPT_SECONDS;
    for (size_t i = 1; i < seen.count; i++) {
        const size_t before = seen.items[i - 1].piece, piece = seen.items[i].piece;
        if (rank_recurs(&seen, i) && seconds_before(&seen, i) >= least && before < piece)
            earlier[piece] = max_u64(earlier[piece], before + 1);
    }
    return NULL;
}

/* Snapshots are skipped, because a snapshot may be requested at any time after a failure. */
static void mark_late_failures(const struct job_view *job, size_t *earlier)
{
    const struct job_group *pieces = job->groups.items;
    size_t last = SIZE_MAX;
    for (size_t i = 0; i < job->groups.count && pieces[i].shown.time != TIME_UNKNOWN; i++) {
        if (!crash_kind_is_a_stop(pieces[i].report->kind))
            continue;
        if (last != SIZE_MAX &&
            pieces[i].shown.time - pieces[last].shown.time >= LONGEST_ATTEMPT_SECONDS)
            earlier[i] = max_u64(earlier[i], last + 1);
        last = i;
    }
}

/* Of the pieces from `first` to `last`, the one that follows the longest silence. */
static size_t after_longest_gap(const struct job_group *pieces, size_t first, size_t last)
{
    size_t found = first;
    for (size_t i = first + 1; i <= last; i++)
        if (pieces[i].shown.time - pieces[i - 1].shown.time >
            pieces[found].shown.time - pieces[found - 1].shown.time)
            found = i;
    return found;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct job_group *a = left, *b = right;
    return job_dumps_compare(&a->shown, &b->shown);
}

struct error *job_find_attempts(struct job_view *job, attempt_starts *starts)
{
    OWNED(free) size_t *earlier = NULL;
    VECTOR_SORT(&job->groups, compare_pieces);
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

struct error *job_check_ranks(struct job_view *job)
{
    SCOPED(vector_release) attempt_dumps seen = {0};
    TRY(list_sightings(job, &seen));
    for (size_t i = 1; i < seen.count; i++)
        job->ranks_are_shared |= rank_recurs(&seen, i);
    if (!job->ranks_are_shared)
        return NULL;
    /* The only task of a step has no peers, and so no launcher that restarts them. */
    job->may_span_attempts =
        job->world_size > 1 && job->labels.step == NO_RANK && job->labels.restart == NO_RANK;
    job->world_size = 0;
    return NULL;
}
