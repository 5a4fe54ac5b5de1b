/* Allocation that reports failure as an error, and growable arrays. */
#pragma once

#include "base/error.h"

/* Points `*pointer` at `count` zeroed elements. */
#define ALLOC(pointer, count)                                                \
    ({                                                                       \
        *(pointer) = alloc_zeroed((count), sizeof(__typeof__(**(pointer)))); \
        *(pointer) ? NULL : error_no_memory();                               \
    })

void *alloc_zeroed(size_t count, size_t size);

struct error *string_copy(char **copy, const char *text);
struct error *string_format(char **text, const char *format, ...) PRINTF(2, 3);

/* A zeroed vector is empty. Free its `items` when done. */
#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define VECTOR_RESERVE(vector, wanted)                              \
    vector_reserve(&(vector)->items, &(vector)->capacity, (wanted), \
                   sizeof(__typeof__(*(vector)->items)))

#define VECTOR_PUSH(vector, ...)                                           \
    ({                                                                     \
        struct error *full_ = VECTOR_RESERVE(vector, (vector)->count + 1); \
        if (!full_)                                                        \
            (vector)->items[(vector)->count++] = (__VA_ARGS__);            \
        full_;                                                             \
    })

/* This avoids __auto_type, which before gcc 11 keeps the `const` of a const vector's pointer. */
#define VECTOR_EACH(item, vector)                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                      \
    do {                                                                                  \
        if ((vector)->count > 1)                                                          \
            qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), \
                  compare);                                                               \
    } while (0)

/* In a vector sorted by its uint64_t `member`, counts the items whose member is at most `key`. */
#define VECTOR_RANK(vector, member, key)                                   \
    vector_rank((vector)->items, (vector)->count, sizeof *(vector)->items, \
                offsetof(__typeof__(*(vector)->items), member), (key))

struct error *vector_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);
size_t vector_rank(const void *items, size_t count, size_t item_size, size_t key_at, uint64_t key);

/* A scope guard for any vector. */
static inline void vector_release(void *vector)
{
    free_at(vector);
}

/* Strings that the list owns. */
typedef VECTOR(char *) string_list;

struct error *string_list_add(string_list *list, const char *text);
void string_list_sort(string_list *list);
void string_list_release(string_list *list);
