/* What the user asked of cudcore-run. */
#pragma once

#include "source/labels.h"

/* Where dumps go without an archive, and where they go if the archive fails. */
#define RUN_DEFAULT_FOLDER "gpu-dumps"

/* Receives warnings for the user as they arise, while the job is running. */
typedef void run_listener(const char *subject, const char *format, ...) PRINTF(2, 3);

struct run_request {
    char **command;      /* ends with NULL */
    const char *archive; /* NULL for packs in RUN_DEFAULT_FOLDER */
    const char *threads; /* the packer's -T, or NULL */
    const char *layout;  /* the packer's --layout, or NULL */
    string_list labels;  /* each KEY=VALUE */
    bool light;
    unsigned timeout; /* in seconds; 0 for none */
    run_listener *warn;
};
