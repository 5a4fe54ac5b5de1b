/*
 * A plain dump that was unpacked although some of its bytes were lost. It has zeros in those holes,
 * and ends with a list of them, so that no tool takes the zeros for data.
 * doc/internals/pack-format.md specifies the list.
 */
#pragma once

#include "base/progress.h"
#include "source/source.h"

/*
 * Continues a copy of `source` to `out` that has failed, with zeros for the holes, and appends the
 * list. `*lost` is the total size of the holes. If it is 0, the failure had another cause or the
 * holes are too many to list, and nothing was written.
 */
struct error *holes_write_rest(struct source *source, struct outfile *out,
                               const struct work_options *work, uint64_t *lost);

/*
 * If `file` ends with a list of holes, sets `*dump` to a source without the list, in which reading
 * a hole fails. That source borrows `file`.
 */
struct error *holes_open_marked(struct source *file, struct source **dump);
