/* Finds a file that was built elsewhere, by the end of its path. For source_lines.c. */
#pragma once

#include "analysis/result/source_lines.h"

#include <sys/stat.h>

#define LARGEST_SOURCE_FILE MIB(16)

struct found_source {
    int fd;     /* negative if nothing was found */
    char *path; /* as it is shown to the user */
    struct stat status;
    size_t shared_names;  /* how many trailing path components match */
    bool in_other_folder; /* its folder has another name than the one in which it was built */
    bool has_rival;       /* another file fits just as well */
};

/* Finds the best match for `file`. Initialise `found->fd` to -1 before the call. */
struct error *source_folders_find(const struct source_folders *folders,
                                  const struct source_file *file, struct found_source *found);
void found_source_release(struct found_source *found);
