/* Starts programs with the signal state and descriptors that our own caller gave us. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* The process state that we inherited, and that a child must inherit in turn. */
struct inheritance {
    sigset_t ignored, blocked;
    bool closed[3]; /* of standard input, output and error */
};

/* Call this first in main, before anything changes. */
void inheritance_note(struct inheritance *inheritance);

/*
 * Starts a program from the PATH, with `output` as its standard output. The child is killed if this
 * process dies. If the program cannot be run, the error's `number` is the errno of exec.
 */
struct error *child_start(char *const *command, const struct inheritance *inheritance, int output,
                          pid_t *child);
