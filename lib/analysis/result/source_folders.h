/* Finds a file that was built elsewhere, by the end of its path. For source_lines.c. */
#pragma once

#include "analysis/result/source_lines.h"

#include <sys/stat.h>

struct found_source {
    int fd;     /* negative if nothing was found */
    char *path; /* for people */
    struct stat status;
    size_t shared_names; /* how many components end both paths */
    bool has_rival;      /* another file fits just as well */
};

/* Start `found` with a negative `fd`. */
struct error *source_folders_find(const struct source_folders *folders,
                                  const struct source_file *file, struct found_source *found);
void found_source_release(struct found_source *found);
