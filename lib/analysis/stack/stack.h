/* The call stack of a thread, with inlined calls, and threads grouped by their stacks. */
#pragma once

#include "analysis/stack/position.h"

struct stack_frame {
    struct source_frame source;
    uint64_t pc;     /* as recorded: in a caller, the return address */
    uint64_t offset; /* of `pc` in the real function, if that is known */
    /* Only a report's frames have these. */
    const char *short_name;
    bool in_library; /* its file is not the user's own */
};

/* Innermost first. Free its `items` when done; the strings belong to the program. */
typedef VECTOR(struct stack_frame) stack;

/*
 * Replaces `*frames` with the stack of `place->lane`. A lane that raised an exception starts at the
 * warp's error PC. Resolve `place->grid` first, or more modules may be read than necessary.
 */
struct error *stack_read(struct program *program, const struct place *place, stack *frames);

/* Like stack_read, from a known position. If `place` has no lane, the stack has no callers. */
struct error *stack_read_from(struct program *program, const struct place *place,
                              const struct position *start, stack *frames);

/* The threads of one kernel whose stacks show the same functions and lines. */
struct stack_group {
    const char *kernel; /* NULL if unknown */
    uint64_t threads;
    stack frames;                         /* of the first thread */
    uint32_t device, block[3], thread[3]; /* the first thread */
};

typedef VECTOR(struct stack_group) stack_groups;

/* Groups come in the order in which the dump first shows them. */
struct error *stacks_group(const struct dump *dump, struct program *program, stack_groups *groups);
void stack_groups_release(stack_groups *groups);
