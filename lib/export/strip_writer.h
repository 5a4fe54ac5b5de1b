/* Writes the sections of a stripped dump. */
#pragma once

#include "analysis/cause/assertion.h"
#include "base/progress.h"
#include "dump/metadata.h"
#include "export/remains.h"

struct strip_plan {
    uint32_t drop;       /* the parts to drop entirely, as bits of enum omission */
    uint32_t omitted;    /* the omissions that the new dump records */
    bool drops_unknown;  /* drop sections of unknown type, which a later driver may add */
    bool knows_mappings; /* as dump_knows_mappings said of the input */
    struct map busy;     /* as busy_modules_find gives it */
    struct assertion assertion;
};

/* Writes the dump as `plan` says. Bytes that the dump lacks or a filter hides are left out too. */
struct error *strip_write(const struct dump *dump, const struct strip_plan *plan,
                          const struct work_options *work, struct outfile *out,
                          struct remains *remains);
