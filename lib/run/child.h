/* Starts programs so that they cannot tell that we stand between them and our caller. */
#pragma once

#include "base/error.h"

#include <signal.h>

/* What our caller gave us, and what a child must get in turn. */
struct inheritance {
    sigset_t ignored, blocked;
    bool closed[3]; /* of standard input, output and error */
};

/* Call this first in main, before anything changes. */
void inheritance_note(struct inheritance *inheritance);

/*
 * Starts a program from the PATH, with `output` as its standard output. It is killed if we are. If
 * it cannot be run, the error's `number` says why.
 */
struct error *child_start(char *const *command, const struct inheritance *inheritance, int output,
                          pid_t *child);
