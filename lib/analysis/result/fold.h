/*
 * Shortens a stack for display, by folding runs of library frames and of recursion into one line.
 */
#pragma once

#include "analysis/stack/stack.h"

#define MOST_FOLDS 12

enum fold_kind {
    FOLD_NONE,      /* one frame, which is shown */
    FOLD_LIBRARY,   /* frames in libraries' files */
    FOLD_RECURSION, /* frames at the same place as the one before them */
    FOLD_REST,      /* frames that there is no room for */
};

struct fold {
    enum fold_kind kind;
    size_t first, count;
};

/* Each frame is in one fold. The innermost and the outermost are always shown. */
struct folded_stack {
    struct fold folds[MOST_FOLDS];
    size_t count;
};

struct folded_stack stack_fold(const stack *frames);

/* The innermost frame that has a line in the user's own code, or NULL. */
const struct stack_frame *stack_own_frame(const stack *frames);
