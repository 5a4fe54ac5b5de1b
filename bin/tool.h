/* What all the tools share: common options, messages, progress and exit status. */
#pragma once

#include "options.h"

#include "base/printer.h"
#include "base/progress.h"
#include "dump/dump.h"

enum {
    EXIT_DONE,
    EXIT_NEGATIVE,
    EXIT_TROUBLE,
};

extern struct tool {
    struct work_options work;          /* from -T and -q */
    bool quiet;                        /* -q */
    struct layout *layout;             /* from --layout, or built in */
    const char *threads, *layout_file; /* as typed, or NULL; passed on to child tools */
    struct printer out;                /* standard output */
    bool trouble;                      /* an error was reported */
    void (*before_giving_up)(void);    /* if set, runs before a usage error or tool_require exits */
} tool;

/* Parses the command line and prepares `tool`. */
struct operands tool_start(const struct command *command, int argc, char **argv);

/* Flushes the output, and gives the exit status: `status`, or EXIT_TROUBLE after any error. */
int tool_finish(int status);

/* Makes SIGINT, SIGTERM and similar signals call stop_request, so that work can clean up. */
void tool_catch_signals(void);

/*
 * Makes malloc return each large block to the system when it is freed. That costs time, but
 * otherwise the heaps would grow with every dump of a long run.
 */
void tool_return_freed_memory(void);

/*
 * Prints "tool: operand: message" and frees the error; `operand` may be NULL. Returns true if
 * `error` is NULL. Exits if the error is an interruption, or if standard output cannot be written.
 */
bool tool_report(const char *operand, struct error *error);

/* Reports an error and exits. Does nothing for NULL. */
void tool_require(struct error *error);

/* Prints a warning, with control codes escaped. It ignores -q and leaves the exit status alone. */
void tool_warn(const char *operand, const char *format, ...) PRINTF(2, 3);

/* Prints a note about an operand, unless -q was given. It can serve as a note_listener. */
void tool_note(const void *operand, const char *note);

_Noreturn void tool_usage_error(const char *format, ...) PRINTF(1, 2);

/* An option's argument as a number within bounds, or a usage error. */
uint64_t tool_number(const char *option, const char *text, uint64_t least, uint64_t most);

/* The index of an option's argument among NULL-terminated `choices`, or a usage error. */
size_t tool_choice(const char *option, const char *text, const char *const *choices);

/* Parses X, X,Y or X,Y,Z. If `text` is NULL, it stores zeros and returns false. */
bool tool_index(const char *option, const char *text, uint32_t index[3]);

/* Opens any form of dump, salvaging what it can, and prints its notes unless -q was given. */
struct error *tool_open_dump(const char *operand, struct dump **dump);
