/*
 * Tracks the dumps that the driver pipes to a command of the user's. Such a command does not report
 * to us, so it is looked for among the job's processes.
 */
#pragma once

#include "run/process.h"
#include "run/request.h"

/* How often to look. A dump that takes less time may go unnoticed. */
#define COMMAND_DUMPS_MILLISECONDS 200

struct command_dump {
    pid_t reader;  /* the process that runs the command; 0 once it has ended */
    pid_t crashed; /* 0 if it had ended before the command was found */
};

struct command_dumps {
    const char *command; /* NULL if dumps go to a file, or straight to a packer */
    VECTOR(struct command_dump) list;
    size_t unfinished;
};

void command_dumps_open(struct command_dumps *dumps);
void command_dumps_release(struct command_dumps *dumps);

/* Notes the commands that have ended, and tells `warn` of each one that has started. */
struct error *command_dumps_update(struct command_dumps *dumps, run_listener *warn);

/* Whether a dump of `process` was seen, or of any process if it is 0. */
bool command_dumps_has(const struct command_dumps *dumps, pid_t process);
