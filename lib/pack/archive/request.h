/* What the user asked of cudcore-pack. */
#pragma once

#include "base/hash.h"
#include "pack/write/pack.h"

#define PACK_SUFFIX ".cudpack"

/* Is told at once of what the user should know, while the work goes on. */
typedef void warning_listener(const char *operand, const char *format, ...) PRINTF(2, 3);

struct save_request {
    struct pack_options options;
    const char *output;   /* the pack; NULL for the default */
    const char *archive;  /* or else the archive's folder, */
    const char *name;     /* and the name in it; NULL for the default */
    const char *fallback; /* the folder for a stream whose target fails; may be NULL */
    string_list labels;   /* each KEY=VALUE */
    pid_t crashed;        /* the process whose driver writes to standard input, or 0 */
    bool replace;         /* a file of that name is replaced */
    bool remove;          /* the input is deleted, once the result was read back */
    bool now;             /* store files that are freed do not wait */
    struct map *added;    /* this run's members of the archive, which are never replaced */
    warning_listener *warn;
};
