/*
 * Follows every way that a thread of a launch can take through its kernel. Only the parameters, the
 * launch's size and what follows from them are known, so a branch on anything else goes both ways.
 * This is constant propagation over the replay's instructions. doc/internals/diff.md has the
 * method.
 */
#pragma once

#include "replay/execute.h"
#include "replay/replay.h"

/* What the visitor notes of each register. Where ways join, what either has noted holds. */
struct register_marks {
    bool general[REGISTER_SLOTS], uniform[REGISTER_SLOTS];
    uint16_t origins[REGISTER_SLOTS][4]; /* of each byte of a general register; 0 for none */
};

#define SEVERAL_ORIGINS UINT16_MAX

static inline uint16_t origins_join(uint16_t a, uint16_t b)
{
    return a && b && a != b ? SEVERAL_ORIGINS : a | b;
}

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
