/* Packs and .cudref files as sources, read in place. */
#pragma once

#include "pack/format/expand.h"

/* Makes input_open and source_open accept these two forms. */
void pack_register(void);

/* The directory of a source in one of these forms, or NULL for any other. */
const struct directory *pack_directory(struct source *source);

/* Visits the copies that make up such a source, in the dump's order. */
struct error *pack_each_copy(struct source *source, copy_visitor *visit, void *context);

/* Makes a .cudref that has not been read yet get the frames of its store from `fetch`. */
void pack_redirect(struct source *source, frame_fetcher *fetch, void *context);
