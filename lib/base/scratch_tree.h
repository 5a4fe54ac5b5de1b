/*
 * A temporary folder, for files that must be found by their names. Unlike a nameless scratch file
 * it would outlive a tool that is killed, so a small child process waits to remove it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct scratch_tree {
    char *path;
    int fd;
    unsigned sharers; /* owners besides the first */
    pid_t cleaner;
    int lifeline; /* a pipe to the cleaner, which the system closes when we die */
};

/* Creates the folder, which only the current user can enter. */
struct error *scratch_tree_create(struct scratch_tree **created);

/* Adds an owner, which must also call scratch_tree_remove. Passes NULL through. */
struct scratch_tree *scratch_tree_share(struct scratch_tree *tree);

/* The last owner's call removes the folder and all that is in it. */
void scratch_tree_remove(struct scratch_tree *tree);
DEFINE_OWNED(scratch_tree_remove, struct scratch_tree)
