#include "base/pipeline.h"

#include "base/alloc.h"
#include "base/limits.h"

#include <pthread.h>
#include <sched.h>

/* The default stack size follows `ulimit -s`, and is only 2 MiB if that is unlimited. */
#define STACK_SIZE MIB(8)

struct slot {
    void *job;
    size_t stage; /* the next to run */
    bool busy;
};

struct run {
    const struct pipeline *pipeline;
    size_t stage_count, slot_count;
    struct slot slots[PIPELINE_MOST_JOBS];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t oldest, issued;             /* the jobs in flight, by sequence number */
    uint64_t turn[PIPELINE_MOST_STAGES]; /* the job that each ordered stage runs next */
    bool issuing, ended;
    unsigned workers;
    struct error *error;
};

static struct slot *slot_of(struct run *run, uint64_t number)
{
    return &run->slots[number % run->slot_count];
}

static void note_error(struct run *run, struct error *error)
{
    if (run->error)
        error_free(error);
    else
        run->error = error;
}

static bool can_advance(struct run *run, uint64_t number)
{
    const struct slot *slot = slot_of(run, number);
    return !slot->busy && slot->stage < run->stage_count &&
           (!run->pipeline->stages[slot->stage].ordered || run->turn[slot->stage] == number);
}

/* Runs one stage of the oldest job that is ready: its data is the likeliest to be in a cache. */
static bool advance_a_job(struct run *run, unsigned worker)
{
    uint64_t number = run->oldest;
    while (number < run->issued && !can_advance(run, number))
        number++;
    if (number == run->issued)
        return false;
    struct slot *slot = slot_of(run, number);
    const struct stage *stage = &run->pipeline->stages[slot->stage];
    slot->busy = true;
    pthread_mutex_unlock(&run->lock);
    struct error *error = stage->run(run->pipeline->context, slot->job, worker);
    pthread_mutex_lock(&run->lock);
    note_error(run, error);
    run->turn[slot->stage++]++;
    slot->busy = false;
    while (run->oldest < run->issued && slot_of(run, run->oldest)->stage == run->stage_count)
        run->oldest++;
    return true;
}

static bool issue_a_job(struct run *run)
{
    if (run->issuing || run->ended || run->issued - run->oldest == run->slot_count)
        return false;
    struct slot *slot = slot_of(run, run->issued);
    bool ended = false;
    run->issuing = true;
    pthread_mutex_unlock(&run->lock);
    struct error *error = run->pipeline->next(run->pipeline->context, slot->job, &ended);
    pthread_mutex_lock(&run->lock);
    note_error(run, error);
    slot->stage = 0;
    run->issuing = false;
    run->ended = ended;
    run->issued += !ended;
    return true;
}

static void *work(void *argument)
{
    struct run *run = argument;
    pthread_mutex_lock(&run->lock);
    const unsigned worker = run->workers++;
    while (!run->error && !(run->ended && run->oldest == run->issued)) {
        if (advance_a_job(run, worker) || issue_a_job(run))
            pthread_cond_broadcast(&run->changed);
        else
            pthread_cond_wait(&run->changed, &run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

/* The caller works too, so a thread that cannot be started costs only time. */
static void work_with_helpers(struct run *run, size_t threads)
{
    pthread_t helpers[PIPELINE_MOST_THREADS];
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (started + 1 < threads && pthread_create(&helpers[started], &attributes, work, run) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work(run);
    while (started--)
        pthread_join(helpers[started], NULL);
}

struct error *pipeline_run(const struct pipeline *pipeline)
{
    const size_t threads = min_u64(max_u64(pipeline->threads, 1), PIPELINE_MOST_THREADS);
    const size_t affordable = max_u64(WORKER_MEMORY_BUDGET / pipeline->job_memory, 1);
    struct run run = {
        .pipeline = pipeline,
        .slot_count = min_u64(threads == 1 ? 1 : 2 * threads, affordable),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    while (run.stage_count < PIPELINE_MOST_STAGES && pipeline->stages[run.stage_count].run)
        run.stage_count++;
    OWNED(free) char *jobs = NULL;
    TRY(ALLOC(&jobs, run.slot_count * pipeline->job_size));
    for (size_t i = 0; i < run.slot_count; i++)
        run.slots[i].job = jobs + i * pipeline->job_size;
    work_with_helpers(&run, min_u64(threads, run.slot_count));
    for (size_t i = 0; run.error && pipeline->abandon && i < run.slot_count; i++)
        pipeline->abandon(pipeline->context, run.slots[i].job);
    for (size_t i = 0; pipeline->release && i < run.slot_count; i++)
        pipeline->release(run.slots[i].job);
    return run.error;
}

unsigned pipeline_default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return PIPELINE_MOST_THREADS;
    return (unsigned)min_u64((uint64_t)CPU_COUNT(&allowed), PIPELINE_MOST_THREADS);
}
