#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *alloc_zeroed(size_t count, size_t size)
{
    return calloc(count ? count : 1, size);
}

struct error *string_copy(char **copy, const char *text)
{
    *copy = strdup(text);
    return *copy ? NULL : error_no_memory();
}

struct error *string_format(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return NULL;
    *text = NULL;
    return error_no_memory();
}

struct error *vector_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return NULL;
    const size_t grown = max_u64(wanted, *capacity + *capacity / 2 + 8);
    void *block;
    memcpy(&block, items, sizeof block);
    block = reallocarray(block, grown, item_size);
    if (!block)
        return error_no_memory();
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return NULL;
}

size_t vector_rank(const void *items, size_t count, size_t item_size, size_t key_at, uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        uint64_t found;
        memcpy(&found, (const char *)items + middle * item_size + key_at, sizeof found);
        if (found <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct error *string_list_add(string_list *list, const char *text)
{
    TRY(VECTOR_RESERVE(list, list->count + 1));
    TRY(string_copy(&list->items[list->count], text));
    list->count++;
    return NULL;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(string_list *list)
{
    VECTOR_SORT(list, compare_strings);
}

void string_list_release(string_list *list)
{
    VECTOR_EACH (item, list)
        free(*item);
    free(list->items);
    *list = (string_list){0};
}
