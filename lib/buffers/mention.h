/* Describes the buffer at an address, in a form that a report can keep after the list is freed. */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"
#include "buffers/list.h"

/* Zeroed, it stands for no buffer. */
struct buffer_mention {
    const char *json;     /* as buffer_match_emit writes it */
    const char *name;     /* "table"; NULL if the buffer has none */
    const char *location; /* "table[5,3]"; NULL if `name` is */
    const char *phrase;   /* "table (i32[8,8]), allocated at a.py:1", "a buffer freed at a.py:9" */
    const struct element_type *type; /* if an element starts at the address */
    bool at_start, freed;
};

/* The strings go into the pool. */
struct error *buffer_mention_make(const struct buffer_list *list, uint64_t address,
                                  struct string_pool *pool, struct buffer_mention *mention);

void buffer_mention_emit(struct buffer *out, const char *key, const struct buffer_mention *mention);
