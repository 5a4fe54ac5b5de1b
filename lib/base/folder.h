/* Listing, walking and removing folders, without following links. */
#pragma once

#include "base/alloc.h"

#include <sys/stat.h>

/* Calls `visit` with each name in a folder, in no particular order. */
struct error *folder_list(int folder, struct error *(*visit)(void *context, const char *name),
                          void *context);

struct folder_entry {
    int parent;
    const char *name;
    const char *path; /* starts with the path that the walk was given */
    struct stat status;
    bool skip; /* set by the visitor, to stay out of a folder */
};

struct folder_visitor {
    struct error *(*visit)(void *context, struct folder_entry *entry);
    /* Takes over the error for a folder that cannot be entered. If NULL, the walk fails. */
    struct error *(*trouble)(void *context, const char *path, struct error *error);
    void *context;
};

/* Visits everything below `path` in the order of the names, a folder before its contents. */
struct error *folder_walk(const char *path, const struct folder_visitor *visitor);

/* Removes a file, or a folder with its contents. */
struct error *folder_remove(int parent, const char *name);
