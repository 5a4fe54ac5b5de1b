/*
 * What a kernel's instructions do with each word of its parameters, which tells an integer from a
 * float better than its value can. The code is read once from start to end, without its branches.
 */
#pragma once

#include "state/thread.h"

enum word_use {
    USE_READ = 1,
    USE_INTEGER = 2,
    USE_FLOAT = 4,
    USE_DOUBLE = 8,     /* as the low word of a double */
    USE_HIGH_WORD = 16, /* of a 64-bit number */
};

struct param_uses {
    struct buffer words; /* a set of enum word_use for each four bytes */
    bool complete;       /* if set, a word without USE_READ is never read */
};

struct error *param_uses_read(const struct thread_view *view, const struct location *entry,
                              struct param_uses *uses);
void param_uses_release(struct param_uses *uses);

/* The uses of the word that holds the byte at `offset` in the parameter block. */
static inline unsigned param_use_at(const struct param_uses *uses, uint64_t offset)
{
    return offset / 4 < uses->words.size ? uses->words.data[offset / 4] : 0;
}
