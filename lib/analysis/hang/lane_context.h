/* The code, constants and memory that one lane sees. One context is reused for many lanes. */
#pragma once

#include "replay/constants.h"
#include "replay/disassembly.h"

/* A cached launch size. Finding a launch size can take a walk over all blocks. */
struct known_launch {
    uint64_t grid_offset; /* of its row in the file */
    struct launch_size size;
};

/* Set `program` and leave the rest zero. It points into itself, and so must not be copied. */
struct lane_context {
    struct program *program;
    struct thread_view view;
    struct disassembly code; /* of the module in which the lane stands; `code.module` may be NULL */
    struct constants constants;
    VECTOR(struct known_launch) launches;
};

/*
 * Points the context at `place->lane`, keeping whatever that shares with the previous lane. Resolve
 * `place->grid` first.
 */
struct error *lane_context_focus(struct lane_context *context, const struct place *place);

void lane_context_release(struct lane_context *context);
