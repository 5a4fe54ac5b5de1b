/* The dumps in a tar or zip file, and in the tar and zip files inside it. */
#pragma once

#include "source/input.h"

/*
 * Callbacks for what a search finds. A member is named by the path that it would have if its tar or
 * zip file were a folder.
 */
struct dump_visitor {
    /* May take over `*source`. */
    struct error *(*dump)(void *context, const char *path, struct source **source);
    /* Takes over `error`, which is ERROR_FOREIGN for a file of some other kind. */
    struct error *(*no_dump)(void *context, const char *path, struct error *error);
    void *context;
};

/* Passes a dump to the visitor. If a second dump follows in the file, `no_dump` gets an error. */
struct error *dump_visit(const struct dump_visitor *visitor, const char *path,
                         struct source **source);

/*
 * Visits the members of `input`'s bundle in the file's order, and copies only one dump at a time to
 * scratch space. If `path` leads into the bundle, only what lies at or below it is visited.
 */
struct error *members_visit(struct input *input, const char *path,
                            const struct dump_visitor *visitor);

/* Fails unless the bundle holds exactly one dump, and nothing that may be another. */
struct error *members_only_dump(struct input *input, const char *path, struct source **source);
