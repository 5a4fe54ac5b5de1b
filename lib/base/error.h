/*
 * Errors are values. A function that can fail returns one, or NULL for success, and the caller
 * owns it. The library neither prints nor exits.
 */
#pragma once

#include "base/scope.h"

#include <inttypes.h>

enum error_kind {
    ERROR_SYSTEM,      /* the operating system refused */
    ERROR_MEMORY,      /* an allocation failed */
    ERROR_USAGE,       /* the request makes no sense */
    ERROR_FOREIGN,     /* the input is some other kind of file */
    ERROR_TRUNCATED,   /* the input ends early */
    ERROR_CORRUPT,     /* the input contradicts itself */
    ERROR_STORAGE,     /* a pack, archive or split folder cannot reproduce the dump's bytes */
    ERROR_UNSUPPORTED, /* the input comes from a later release */
    ERROR_LIMIT,       /* the input is past a limit in base/limits.h */
    ERROR_ABSENT,      /* the dump did not capture what was asked for */
    ERROR_EXISTS,      /* the output's name is taken */
    ERROR_INTERRUPTED, /* a signal asked us to stop */
};

struct error {
    enum error_kind kind;
    int number; /* errno, for ERROR_SYSTEM */
    char *message;
};

struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

/* Makes an error from errno. Its message is the formatted text, a colon, and strerror's text. */
struct error *error_system(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* This error is static, because reporting a failed allocation must not allocate. */
extern struct error out_of_memory;

static inline struct error *error_no_memory(void)
{
    return &out_of_memory;
}

/* Takes over `error` and prefixes its message, as in "place: message". Passes NULL through. */
struct error *error_at(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Drops `error` if it is of this kind, and passes anything else through. */
struct error *error_ignore(struct error *error, enum error_kind kind);

/* Whether `error` only says that some bytes are malformed, so that the rest can be used. */
bool error_is_malformed(const struct error *error);

/* Frees `error` if error_is_malformed holds for it, and passes anything else through. */
struct error *error_ignore_malformed(struct error *error);

void error_free(struct error *error);
DEFINE_OWNED(error_free, struct error)

static inline bool error_is(const struct error *error, enum error_kind kind)
{
    return error && error->kind == kind;
}

/* Returns from the calling function with the error of `call`, if there is one. */
#define TRY(call)                        \
    do {                                 \
        struct error *failure_ = (call); \
        if (failure_)                    \
            return failure_;             \
    } while (0)
