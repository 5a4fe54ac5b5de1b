#include "analysis/cause/cause.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        NULL,       "null_pointer", "bad_pointer",  "overrun",        "bad_index",
        "overflow", "misaligned",   "failed_check", "stack_overflow", "timeout"};
    return names[verdict];
}

const char *action_name(enum action action)
{
    static const char *const names[] = {NULL, "load", "store", "atomic", "jump", NULL, NULL};
    return names[action];
}

verdict_set cause_alternatives(const struct cause *cause)
{
    return !cause->verdict && __builtin_popcount(cause->open) > 1 ? cause->open : 0;
}
