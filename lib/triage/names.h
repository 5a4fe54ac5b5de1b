/* Short lists of distinct strings, which a pool owns. */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"

/* The one added last is at the end. Free its `items` when done. */
typedef VECTOR(const char *) name_list;

bool names_have(const name_list *names, const char *name);

/* Adds a name unless it is NULL, empty or there already. Past `most`, the oldest is dropped. */
struct error *names_add(name_list *names, const char *name, size_t most, struct string_pool *pool);

struct error *names_add_all(name_list *names, const name_list *from, size_t most,
                            struct string_pool *pool);

void names_sort(name_list *names);

/* Appends "a, b, c". */
void names_print(struct buffer *out, const name_list *names);

void names_emit(struct buffer *out, const char *key, const name_list *names);
