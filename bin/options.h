/*
 * Parses command lines. One table of options drives the parser and --help, from which the man page
 * is generated.
 */
#pragma once

#include "base/alloc.h"

/* Set exactly one of `flag`, `value` and `values`. */
struct option_spec {
    const char *name;     /* the long option; NULL ends a table */
    char letter;          /* the short one, or 0 */
    const char *argument; /* what help calls the argument; NULL for a flag */
    const char *help;     /* may hold line breaks */
    bool *flag;
    const char **value;  /* receives the last argument given */
    string_list *values; /* receives every argument given */
    const char *implied; /* a flag with this member sets `value` to it */
};

struct command {
    const char *name;
    const char *usage; /* one form a line, without the name */
    const char *about; /* its first line is the man page's summary */
    const struct option_spec *options;
    int *level;        /* if set, receives options such as -3 and -19 */
    bool runs_command; /* the first operand ends the options: the rest is another program's */
    const char *exit_status;
    const char *examples; /* one command a line */
};

struct operands {
    char **items;
    size_t count;
};

/* Parses the command's options and the `shared` ones. Exits for --help, --version or a mistake. */
struct operands options_parse(const struct command *command, const struct option_spec *shared,
                              int argc, char **argv);
