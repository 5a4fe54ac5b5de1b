/* Writes a dump again with parts left out, and records which. */
#pragma once

#include "base/progress.h"
#include "dump/metadata.h"
#include "export/remains.h"

struct strip_request {
    uint32_t drop; /* a set of enum omission, which go entirely */
    bool share;    /* of the other parts, only what the report rests on stays */
    const struct work_options *work;
};

/* Reads a comma-separated list of what can be dropped, and adds it to `*drop`. */
struct error *strip_parse(const char *list, uint32_t *drop);

/*
 * The dump must be whole and sound, and is good only for closing afterwards. `out` is written from
 * start to end, and may be a pipe. `remains` is complete only with `request->share`.
 */
struct error *strip_dump(struct dump *dump, const struct strip_request *request,
                         struct outfile *out, struct remains *remains);
