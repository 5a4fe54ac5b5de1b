/* Prints lines for each dump that a search finds, in the search's order, on several threads. */
#pragma once

#include "base/printer.h"
#include "base/progress.h"
#include "dump/dump.h"
#include "source/search.h"

struct batch {
    search_list files;
    const struct layout *layout;
    struct printer *out;
    bool few_lines; /* for each dump, as a rule; only then can threads gain anything */

    /*
     * These two may run on several threads at once, and twice for a dump. `*trouble` is for an
     * error that did not keep the dump from being printed.
     */
    struct error *(*print)(struct dump *dump, const char *path, struct printer *out,
                           struct error **trouble);
    /* For a file that could not be opened, or that `print` failed on. May be NULL. */
    void (*print_failure)(const char *path, const struct error *error, struct printer *out);

    /* These are called one at a time and in order. `trouble` takes over the error. */
    void (*note)(const void *path, const char *note);
    bool (*trouble)(const char *path, struct error *error);
};

/* Fails only if there is no point in going on, as when the output is lost. */
struct error *batch_run(struct batch *batch, const struct work_options *work);

static inline void batch_release(struct batch *batch)
{
    search_release(&batch->files);
}
