#include "run/supervise.h"

#include <time.h>

/* How long a process may take to begin the dump that it was asked for. */
#define SECONDS_TO_ANSWER 30

/* How long dumps may take to be written. A GPU that does not answer must not hold us for ever. */
#define SECONDS_TO_WRITE 3600

/* How long the job has between SIGTERM and SIGKILL, and again to be gone after SIGKILL. */
#define SECONDS_TO_END 10

/* How long a leftover process has to begin a dump. It may be a server that never ends. */
#define SECONDS_TO_LINGER 2

/* Nothing wakes us when a file is closed or a grandchild ends, so we poll for those events. */
#define POLL_MILLISECONDS 100

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The user's command may start a packer, and both then stand for one dump. */
static size_t count_unfinished(const struct monitor *monitor)
{
    size_t count = max_u64(monitor->piped.unfinished, monitor->commands.unfinished);
    monitor_warn(monitor, file_dumps_count_unfinished(&monitor->files, &count));
    return count;
}

/*
 * Whether `process`, or any process if it is 0, has begun a dump. `first` is the number of piped
 * dumps that had begun before we asked.
 */
static bool has_answered(const struct monitor *monitor, size_t first, pid_t process)
{
    for (size_t i = 0; i < monitor->piped.list.count; i++) {
        const struct piped_dump *dump = &monitor->piped.list.items[i];
        if ((i >= first || dump->channel >= 0) && (!process || dump->crashed == process))
            return true;
    }
    SCOPED(string_list_release) string_list files = {0};
    monitor_warn(monitor, file_dumps_list(&monitor->files, process, &files));
    return files.count || command_dumps_has(&monitor->commands, process);
}

/* Takes the processes that have begun their dumps, or have ended, off the list. */
static void drop_answered(const struct monitor *monitor, size_t first, process_list *asked)
{
    size_t kept = 0;
    VECTOR_EACH (process, asked)
        if (!has_answered(monitor, first, *process) && (!*process || process_is_running(*process)))
            asked->items[kept++] = *process;
    asked->count = kept;
}

static void take_dumps(struct monitor *monitor)
{
    const size_t first = monitor->piped.list.count;
    SCOPED(vector_release) process_list asked = {0};
    monitor_warn(monitor, trigger_dumps(&asked));
    if (asked.count)
        monitor->request->warn(NULL, "timed out; taking a dump of %zu GPU process%s", asked.count,
                               asked.count == 1 ? "" : "es");
    else
        monitor->request->warn(NULL,
                               "timed out; no process of the job listens for a request to dump");
    monitor->stop_signal = 0;
    for (const double start = now(); !monitor->stop_signal && now() < start + SECONDS_TO_WRITE;) {
        monitor_wait(monitor, POLL_MILLISECONDS);
        drop_answered(monitor, first, &asked);
        if ((!asked.count || now() > start + SECONDS_TO_ANSWER) && !count_unfinished(monitor))
            break;
    }
    VECTOR_EACH (process, &asked)
        if (*process)
            monitor->request->warn(NULL, "saw no dump of process %ld", (long)*process);
}

/* Sends `number` once, and then `repeated` until no process is left. Signal 0 only checks. */
static void signal_until_gone(struct monitor *monitor, int number, int repeated)
{
    const double deadline = now() + SECONDS_TO_END;
    for (; monitor_signal_all(monitor, number) && now() < deadline; number = repeated)
        monitor_wait(monitor, POLL_MILLISECONDS);
}

static void end_job(struct monitor *monitor)
{
    signal_until_gone(monitor, SIGTERM, 0);
    signal_until_gone(monitor, SIGKILL, SIGKILL);
}

/*
 * Ctrl-C ends the wait, and leaves the packers to finish alone. SIGTERM and SIGHUP do not, because
 * in a container or under Slurm our exit would kill the packers. They are passed to the job's
 * remaining processes instead, which ends the dumps.
 */
static bool user_gives_up(struct monitor *monitor)
{
    const int number = monitor->stop_signal;
    monitor->stop_signal = 0;
    if (number == SIGTERM || number == SIGHUP)
        monitor_signal_all(monitor, number);
    return number == SIGINT || number == SIGQUIT;
}

static void wait_for_dumps(struct monitor *monitor)
{
    const double start = now();
    double last_busy = start;
    bool told = false;
    monitor->stop_signal = 0;
    for (size_t count; (count = count_unfinished(monitor)) ||
                       (monitor->has_children && now() < last_busy + SECONDS_TO_LINGER);) {
        if (count)
            last_busy = now();
        if (count && !told && now() > start + SECONDS_TO_LINGER) {
            monitor->request->warn(NULL, "waiting for %zu GPU core dump%s", count, plural(count));
            told = true;
        }
        if (user_gives_up(monitor) || now() > start + SECONDS_TO_WRITE) {
            if (count)
                monitor->request->warn(NULL, "left %zu unfinished dump%s", count, plural(count));
            return;
        }
        monitor_wait(monitor, POLL_MILLISECONDS);
    }
}

struct error *supervise(struct monitor *monitor, string_list *dumps)
{
    while (monitor->command && !monitor->timed_out)
        monitor_wait(monitor, monitor->commands.command ? COMMAND_DUMPS_MILLISECONDS : -1);
    if (monitor->timed_out) {
        take_dumps(monitor);
        end_job(monitor);
    }
    wait_for_dumps(monitor);
    VECTOR_EACH (dump, &monitor->piped.list)
        if (dump->path && *dump->path)
            TRY(string_list_add(dumps, dump->path));
    return file_dumps_list(&monitor->files, 0, dumps);
}
