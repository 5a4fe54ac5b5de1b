/*
 * Follows every path that a thread of a launch can take through its kernel, by constant propagation
 * over the replay's instructions. Only the parameters, the launch's size and values computed from
 * them are known, so a branch on anything else is followed both ways. doc/internals/diff.md has the
 * method.
 */
#pragma once

#include "replay/execute.h"
#include "replay/replay.h"

/* The visitor's marks on each register. Where paths join, the marks of both are kept. */
struct register_marks {
    bool general[REGISTER_SLOTS], uniform[REGISTER_SLOTS];
    uint16_t origins[REGISTER_SLOTS][4]; /* of each byte of a general register; 0 for none */
};

#define SEVERAL_ORIGINS UINT16_MAX

static inline uint16_t origins_join(uint16_t a, uint16_t b)
{
    return a && b && a != b ? SEVERAL_ORIGINS : a | b;
}

/* Is called for each instruction that may run, just before it runs in lane 0 of `step->warp`. */
typedef struct error *path_visitor(void *context, const struct step *step,
                                   struct register_marks *marks);

struct path_request {
    struct replay *replay; /* gives the code and the constants; it must have a kernel */
    const uint32_t *block; /* the index of the one block to follow, or NULL for all at once */
    uint64_t work_left;    /* in instructions */
    path_visitor *visit;
    void *context;
};

/* `*complete` is false if some path could not be followed, or `work_left` ran out. */
struct error *launch_paths_follow(struct path_request *request, bool *complete);
