/* Watches a command and everything below it: its signals, its end, and the dumps that it leaves. */
#pragma once

#include "run/child.h"
#include "run/command_dumps.h"
#include "run/file_dumps.h"
#include "run/piped_dumps.h"
#include "run/trigger.h"

struct monitor {
    const struct run_request *request;
    struct piped_dumps piped;
    struct file_dumps files;
    struct command_dumps commands;
    struct trigger trigger;
    int signals;
    pid_t command;     /* 0 once it has ended */
    int status;        /* the command's, as wait() gives it */
    bool has_children; /* orphans become our children, so this covers all descendants */
    bool timed_out;
    int stop_signal; /* the last signal that asked the job to end, or 0; callers clear it */
};

#define MONITOR_CLOSED                                                 \
    {                                                                  \
        .piped = PIPED_DUMPS_CLOSED, .files.events = -1, .signals = -1 \
    }

/* Sets the environment, and takes over the signals. */
struct error *monitor_prepare(struct monitor *monitor, const struct run_request *request);
void monitor_release(struct monitor *monitor);

struct error *monitor_start(struct monitor *monitor, const struct inheritance *inheritance);

/*
 * Sleeps until something happens, but at most `milliseconds` if that is not negative. Then deals
 * with signals, with children that have ended, and with what packers say.
 */
void monitor_wait(struct monitor *monitor, int milliseconds);

/* Sends a signal to every descendant except the packers. Returns how many processes got it. */
size_t monitor_signal_all(const struct monitor *monitor, int number);

/* Prints an error as a warning, and frees it. Once the command runs, we must not exit before it. */
void monitor_warn(const struct monitor *monitor, struct error *error);
