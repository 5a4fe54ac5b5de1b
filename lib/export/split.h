/* Writes a dump as a folder of files; source/split_folder.c reads it back. */
#pragma once

#include "base/progress.h"
#include "dump/dump.h"

struct split_options {
    kind_set only; /* the kinds to write; 0 for all, which makes the folder a dump itself */
    size_t swap;   /* reverse the bytes of each word of this size in memory images; 0 for none */
    bool replace;  /* an earlier split may be replaced */
};

/*
 * Creates the folder `path`, with a file for each chosen section, a list of sections and a
 * manifest.
 */
struct error *split_write(struct dump *dump, const char *path, const struct split_options *options,
                          const struct work_options *work);
