/* Progress reports from long tasks, and requests that they stop. */
#pragma once

#include "base/error.h"

/* `total` is 0 when unknown. Called by one thread at a time. */
typedef void progress_listener(uint64_t done, uint64_t total);

/* What every long task is given. */
struct work_options {
    unsigned threads;
    progress_listener *listener; /* may be NULL */
};

/* Tells the listener. Fails with ERROR_INTERRUPTED once a stop has been requested. */
struct error *progress_report(const struct work_options *work, uint64_t done, uint64_t total);

/* The progress of a task that has several steps. */
struct progress_part {
    const struct work_options *work;
    uint64_t done, total;
};

static inline struct error *progress_advance(struct progress_part *progress, uint64_t more)
{
    progress->done += more;
    return progress_report(progress->work, progress->done, progress->total);
}

/* Asks long tasks to stop. It is safe to call from a signal handler. */
void stop_request(void);
bool stop_requested(void);

/* Clears the request. Work that responds by finishing early, rather than failing, calls this. */
void stop_forget(void);
