/* The files of schemas/ and templates/, which build-aux/embed compiles into the tools. */
#pragma once

#include "base/bytes.h"

struct embedded_file {
    const char *name;
    struct bytes contents;
};

/* Ends with a NULL name. */
extern const struct embedded_file embedded_files[];

/* Returns a file's contents, which are empty if no file has this name. */
static inline struct bytes embedded_file(const char *name)
{
    const struct embedded_file *file = embedded_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->contents;
}
