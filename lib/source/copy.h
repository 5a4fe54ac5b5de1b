/* Operations on a whole source, which run on several threads: copy, verify and compare. */
#pragma once

#include "base/progress.h"
#include "source/input.h"

/* Writes the source to `out`, sparsely. With a NULL `out` it only verifies every byte. */
struct error *source_copy(struct source *source, struct outfile *out,
                          const struct work_options *work);

/*
 * Sets `*equal` if the input, from its start, has exactly the bytes of `source`. If the input is a
 * tar or zip file, the call then fails, so that the caller does not delete the file along with its
 * other members.
 */
struct error *source_equals_input(struct source *source, struct input *input,
                                  const struct work_options *work, bool *equal);
