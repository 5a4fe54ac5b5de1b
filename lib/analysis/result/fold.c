#include "analysis/result/fold.h"

static bool is_same_place(const struct stack_frame *a, const struct stack_frame *b)
{
    return a->pc == b->pc && a->source.line == b->source.line &&
           name_compare(a->source.function, b->source.function) == 0;
}

/* A fold takes a line itself, so a single frame is never folded. */
static struct fold fold_at(const struct stack_frame *frames, size_t first, size_t end)
{
    size_t repeats = 0, in_library = 0;
    while (first + repeats < end && is_same_place(&frames[first + repeats], &frames[first - 1]))
        repeats++;
    while (first + in_library < end && frames[first + in_library].in_library)
        in_library++;
    if (in_library > 1)
        return (struct fold){FOLD_LIBRARY, first, in_library};
    if (repeats > 1)
        return (struct fold){FOLD_RECURSION, first, repeats};
    return (struct fold){FOLD_NONE, first, 1};
}

struct folded_stack stack_fold(const stack *frames)
{
    struct folded_stack folded = {.folds = {{FOLD_NONE, 0, 1}}, .count = frames->count > 0};
    if (frames->count < 2)
        return folded;
    const size_t last = frames->count - 1;
    for (size_t next = 1; next < last; next += folded.folds[folded.count++].count) {
        struct fold fold = fold_at(frames->items, next, last);
        if (folded.count == MOST_FOLDS - 2 && next + fold.count < last)
            fold = (struct fold){FOLD_REST, next, last - next};
        folded.folds[folded.count] = fold;
    }
    folded.folds[folded.count++] = (struct fold){FOLD_NONE, last, 1};
    return folded;
}

const struct stack_frame *stack_own_frame(const stack *frames)
{
    VECTOR_EACH (frame, frames)
        if (frame->source.line && !frame->in_library)
            return frame;
    return NULL;
}
