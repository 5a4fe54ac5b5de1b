/* Statistics as text, or as a line of JSON. */
#pragma once

#include "memory/scan.h"

/* Positions are printed as indexes into `shape`. Only its rank and dimensions are used. */
void stats_to_text(struct buffer *out, const struct stats *stats, const struct tensor *shape);
void stats_to_json(struct buffer *out, const struct stats *stats, const struct tensor *shape);

struct scan_output {
    const struct element_type *type; /* for buffers without a type; may be NULL */
    bool json;
    struct outfile *file;
};

/* Writes a line for each buffer. `*any` says whether any could be read. */
struct error *scan_write(const struct dump *dump, const struct buffer_list *list,
                         const struct scan_output *output, const struct work_options *work,
                         bool *any);
