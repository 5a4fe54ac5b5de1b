/* Scope guards, and the few macros that every file wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Calls `release(&variable)` when the variable leaves its scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Calls `destroy(pointer)` when the pointer leaves its scope, unless it was handed on with TAKE. */
#define OWNED(destroy) SCOPED(destroy##_at)

/* Lets OWNED(destroy) be used for pointers to `type`. */
#define DEFINE_OWNED(destroy, type)                 \
    static inline void destroy##_at(type **pointer) \
    {                                               \
        if (*pointer)                               \
            destroy(*pointer);                      \
    }

/* Moves ownership: yields the pointer's value, and sets the pointer to NULL. */
#define TAKE(pointer)                   \
    ({                                  \
        __auto_type taken_ = (pointer); \
        (pointer) = NULL;               \
        taken_;                         \
    })

static inline void free_at(void *pointer)
{
    void *block;
    __builtin_memcpy(&block, pointer, sizeof block);
    free(block);
}

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)
#define GIB(n) ((uint64_t)(n) << 30)

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Three-way comparison, for sorting. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Whether `size` bytes at `offset` lie within the first `limit` bytes; safe from overflow. */
static inline bool range_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
