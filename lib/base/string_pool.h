/* Copies of strings that are freed together. Equal strings share one copy. */
#pragma once

#include "base/alloc.h"
#include "base/hash.h"

/* A zeroed pool is empty. */
struct string_pool {
    string_list copies;
    struct map by_text;
};

/* Replaces `*text` with the pool's copy of that string. NULL stays NULL. */
struct error *string_pool_adopt(struct string_pool *pool, const char **text);
void string_pool_release(struct string_pool *pool);
