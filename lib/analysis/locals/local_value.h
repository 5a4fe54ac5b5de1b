/* The value that one variable has in one frame, if the dump still holds it. */
#pragma once

#include "analysis/locals/unwind.h"
#include "analysis/locals/writes.h"
#include "code/dwarf/debug_info.h"
#include "code/dwarf/register_map.h"

/* A real frame, with all that it takes to read its variables. */
struct frame_reader {
    const struct thread_view *view;
    const struct location *location; /* of the instruction at which values are wanted */
    /* The registers in the dump, perhaps from a later instruction; NULL if the frame is gone. */
    const struct real_frame *frame;
    struct effects since; /* what may have changed from `location` to `frame` */
    struct write_graph graph;
    register_map ranges;
    uint64_t *steps; /* how many instructions may still be looked at, in all frames together */
};

/*
 * Reads a variable, or leaves `*bytes` empty if its value is unknown. `line` is the current source
 * line of the variable's frame.
 */
struct error *local_value_read(struct frame_reader *reader, const struct debug_entry *variable,
                               uint32_t line, struct buffer *bytes);
