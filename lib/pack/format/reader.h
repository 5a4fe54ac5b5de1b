/* Packs and .cudref files as sources, read in place. */
#pragma once

#include "pack/format/expand.h"

/* Makes input_open and source_open accept these two forms. */
void pack_register(void);

/* The directory of a pack or .cudref, which the source owns. NULL for any other source. */
const struct directory *pack_directory(struct source *source);

/* Visits the copy operations of a pack or .cudref, in the dump's order. */
struct error *pack_each_copy(struct source *source, copy_visitor *visit, void *context);

/* Makes a .cudref get its store's frames from `fetch`. Call this before the first read. */
void pack_redirect(struct source *source, frame_fetcher *fetch, void *context);
