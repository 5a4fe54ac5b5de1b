/*
 * Some files in a tar or zip file are of use only together: a dump and its buffers file, or a
 * .cudref and its store. They come in any order, so a first pass extracts the buffers files, the
 * .cudref files and the stores. Other dumps, which may be huge, stay where they are.
 */
#pragma once

#include "base/outfile.h"
#include "base/scratch_tree.h"
#include "source/bundle.h"

/*
 * Reads `bundle` to its end, and the tar and zip files inside it. `*tree` stays NULL if there was
 * nothing to extract. Damage only ends the pass, because the second pass reports it.
 */
struct error *companions_extract(struct bundle *bundle, struct permissions permissions,
                                 struct scratch_tree **tree);

/* Whether the member of this name belongs to the store of an archive that was extracted. */
bool companions_have_store_file(const struct scratch_tree *tree, const char *name);
