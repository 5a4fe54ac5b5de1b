/* Output folders that appear whole or not at all. */
#pragma once

#include "base/outfile.h"

struct outfolder {
    int fd; /* of the unfinished folder */
    int parent;
    char *name;
    struct short_text temporary;
    struct permissions permissions;
    bool replace;
};

/* `path` may be an empty folder. With `replace` it may be anything, and is removed on commit. */
struct error *outfolder_create(const char *path, struct permissions permissions, bool replace,
                               struct outfolder **created);

/* Removes the folder unless it was committed. */
void outfolder_close(struct outfolder *folder);
DEFINE_OWNED(outfolder_close, struct outfolder)

/* Creates a file and the folders above it. `path` is unchecked, so it must be trusted. */
struct error *outfolder_add(struct outfolder *folder, const char *path, int *fd);

struct error *outfolder_commit(struct outfolder *folder);
