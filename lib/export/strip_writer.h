/* Writes the sections of a stripped dump. */
#pragma once

#include "analysis/cause/assertion.h"
#include "base/progress.h"
#include "dump/metadata.h"
#include "export/remains.h"

struct strip_plan {
    uint32_t drop;       /* a set of enum omission, which go entirely */
    uint32_t omitted;    /* what the new dump is to say that it lacks */
    bool drops_unknown;  /* sections of a type that a later driver has added */
    bool knows_mappings; /* as dump_knows_mappings said of the input */
    struct map busy;     /* as busy_modules_find gives it */
    struct assertion assertion;
};

/* Whatever else the dump does not hold, or hides behind a filter, is left out too. */
struct error *strip_write(const struct dump *dump, const struct strip_plan *plan,
                          const struct work_options *work, struct outfile *out,
                          struct remains *remains);
