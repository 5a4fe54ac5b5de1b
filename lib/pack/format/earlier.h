/*
 * The earlier form of a .cudref. A copier such as rsync takes no lock, so it may copy the store
 * before --compact runs and a .cudref after. That copy has only the old store files. So a rewritten
 * .cudref holds the whole file that it replaced, for as long as the old store files wait.
 */
#pragma once

#include "pack/format/store.h"

struct earlier_form {
    struct buffer bytes;
    struct source *file; /* of those bytes */
    struct directory directory;
};

/* `directory` is that of `file`, and has an `earlier`. `form` must be zeroed. */
struct error *earlier_read(struct source *file, const struct directory *directory,
                           struct earlier_form *form);
void earlier_release(struct earlier_form *form);
