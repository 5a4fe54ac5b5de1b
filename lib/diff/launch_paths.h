/*
 * Follows every way that a thread of a launch can take through its kernel. Only the parameters, the
 * launch's size and what follows from them are known, so a branch on anything else goes both ways.
 * This is constant propagation over the replay's instructions. doc/internals/diff.md has the
 * method.
 */
#pragma once

#include "replay/execute.h"
#include "replay/replay.h"

/* A flag for each register, for the visitor to use. Where ways join, it is set if either has it. */
struct register_marks {
    bool general[REGISTER_SLOTS], uniform[REGISTER_SLOTS];
};

/* Sees each instruction that may run, just before it does so in lane 0 of `step->warp`. */
typedef struct error *path_visitor(void *context, const struct step *step,
                                   struct register_marks *marks);

struct path_request {
    struct replay *replay; /* gives the code and the constants; it must have a kernel */
    const uint32_t *block; /* the index of the one block to follow, or NULL for all at once */
    uint64_t work_left;    /* in instructions */
    path_visitor *visit;
    void *context;
};

/* `*complete` is false if some way could not be followed, or the work ran out. */
struct error *launch_paths_follow(struct path_request *request, bool *complete);
