/* The variables of each frame of a thread, in code that was built with -G. */
#pragma once

#include "analysis/stack/position.h"
#include "state/thread.h"

struct local {
    uint32_t frame; /* its index in the thread's stack, inlined calls included */
    char *function; /* NULL if unknown */
    char *name, *type;
    char *value; /* as text; NULL if the dump no longer holds it */
};

/*
 * Ordered from the innermost frame out, and by declaration within a frame. The list owns its
 * strings, so it outlives the dump.
 */
typedef VECTOR(struct local) locals;

/*
 * Reads the variables of the view's thread as they were at `position`, which position_of_lane
 * gives. There are none without a lane, or without -G.
 */
struct error *locals_read(const struct thread_view *view, const struct position *position,
                          locals *list);
void locals_release(locals *list);
