/*
 * Runs a sequence of jobs through stages on several threads. An ordered stage sees the jobs one
 * at a time and in sequence, so whatever it decides or writes does not depend on the number of
 * threads.
 */
#pragma once

#include "base/error.h"

#define PIPELINE_MOST_THREADS 64
#define PIPELINE_MOST_JOBS (2 * PIPELINE_MOST_THREADS) /* in flight at once */
#define PIPELINE_MOST_STAGES 4

struct stage {
    bool ordered;
    /* `worker` is less than the pipeline's `threads`, and differs between concurrent calls. */
    struct error *(*run)(void *context, void *job, unsigned worker);
};

struct pipeline {
    void *context;
    unsigned threads;
    /* A job's struct starts zeroed, and is reused for later jobs so that its buffers are kept. */
    size_t job_size;
    /* The most memory that one job holds. It limits how many jobs are in flight. */
    size_t job_memory;
    /* Fills in the next job, or sets `*ended`. Calls are made one at a time, in sequence. */
    struct error *(*next)(void *context, void *job, bool *ended);
    struct stage stages[PIPELINE_MOST_STAGES];
    void (*release)(void *job); /* may be NULL */
    /* After an error, is called for every job, finished or not, before `release`. May be NULL. */
    void (*abandon)(void *context, void *job);
};

/* Returns when all jobs are through, or with the first error. */
struct error *pipeline_run(const struct pipeline *pipeline);

/* How many processors this process may use, up to PIPELINE_MOST_THREADS. */
unsigned pipeline_default_threads(void);
