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
    bool few_lines; /* a dump usually gives few lines; only then are threads used */

    /*
     * `print` and `print_failure` may run on several threads at once, and twice for the same dump.
     * `print` sets `*trouble` to an error that did not keep the dump from being printed.
     */
    struct error *(*print)(struct dump *dump, const char *path, struct printer *out,
                           struct error **trouble);
    /* For a file that could not be opened, or that `print` failed on. May be NULL. */
    void (*print_failure)(const char *path, const struct error *error, struct printer *out);

    /* These are called one at a time and in order. `trouble` takes over the error. */
    void (*note)(const void *path, const char *note);
    bool (*trouble)(const char *path, struct error *error);
};

/* Prints every dump of the batch. Fails only if going on is pointless, as when output is lost. */
struct error *batch_run(struct batch *batch, const struct work_options *work);

static inline void batch_release(struct batch *batch)
{
    search_release(&batch->files);
}
