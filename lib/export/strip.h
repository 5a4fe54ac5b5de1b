/* Writes a copy of a dump with parts left out, and records in the copy which parts those are. */
#pragma once

#include "base/progress.h"
#include "dump/metadata.h"
#include "export/remains.h"

struct strip_request {
    uint32_t drop; /* the parts to drop entirely, as bits of enum omission */
    bool share;    /* of the other parts, only what the report rests on stays */
    const struct work_options *work;
};

/* Reads a comma-separated list of what can be dropped, and adds it to `*drop`. */
struct error *strip_parse(const char *list, uint32_t *drop);

/*
 * Writes the stripped copy to `out` sequentially, so `out` may be a pipe. The dump must be neither
 * truncated nor damaged, and can only be closed afterwards. `remains` is filled in completely only
 * with `request->share`.
 */
struct error *strip_dump(struct dump *dump, const struct strip_request *request,
                         struct outfile *out, struct remains *remains);
