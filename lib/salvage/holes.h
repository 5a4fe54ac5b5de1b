/*
 * A plain dump that was unpacked although some of its bytes were lost. It has zeros in those holes,
 * and ends with a list of them, so that no tool takes the zeros for data.
 * doc/internals/pack-format.md specifies the list.
 */
#pragma once

#include "base/progress.h"
#include "source/source.h"

/*
 * Goes on with a copy of `source` that has failed, and then appends the list. `*lost` is the size
 * of the holes; if it is 0, the failure had another reason and nothing was written.
 */
struct error *holes_write_rest(struct source *source, struct outfile *out,
                               const struct work_options *work, uint64_t *lost);

/* If `file` ends with such a list, gives the dump, in which reading a hole fails. Borrows `file`.
 */
struct error *holes_open_marked(struct source *file, struct source **dump);
