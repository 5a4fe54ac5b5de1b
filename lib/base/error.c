#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char out_of_memory_message[] = "out of memory";
struct error out_of_memory = {ERROR_MEMORY, ENOMEM, out_of_memory_message};

PRINTF(4, 0)
static struct error *compose(enum error_kind kind, int number, const char *cause,
                             const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return &out_of_memory;
    OWNED(free) char *head = text;
    if (asprintf(&text, "%s%s%s", head, cause ? ": " : "", cause ? cause : "") < 0)
        return &out_of_memory;
    struct error *error = malloc(sizeof *error);
    if (!error) {
        free(text);
        return &out_of_memory;
    }
    *error = (struct error){kind, number, text};
    return error;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(kind, 0, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_system(const char *format, ...)
{
    const int number = errno;
    if (number == ENOMEM)
        return &out_of_memory;
    char cause[128];
    va_list arguments;
    va_start(arguments, format);
    struct error *error =
        compose(ERROR_SYSTEM, number, strerror_r(number, cause, sizeof cause), format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_at(struct error *error, const char *format, ...)
{
    if (!error || error == &out_of_memory)
        return error;
    va_list arguments;
    va_start(arguments, format);
    struct error *placed = compose(error->kind, error->number, error->message, format, arguments);
    va_end(arguments);
    error_free(error);
    return placed;
}

struct error *error_ignore(struct error *error, enum error_kind kind)
{
    if (!error_is(error, kind))
        return error;
    error_free(error);
    return NULL;
}

bool error_is_malformed(const struct error *error)
{
    return error_is(error, ERROR_FOREIGN) || error_is(error, ERROR_TRUNCATED) ||
           error_is(error, ERROR_CORRUPT) || error_is(error, ERROR_LIMIT);
}

struct error *error_ignore_malformed(struct error *error)
{
    return error_is_malformed(error) ? error_ignore(error, error->kind) : error;
}

void error_free(struct error *error)
{
    if (!error || error == &out_of_memory)
        return;
    free(error->message);
    free(error);
}
