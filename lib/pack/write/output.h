/* Where a pack's bytes go. */
#pragma once

#include "pack/format/store.h"

/* Which store files a new dump looks in for its data. Any of these may be NULL. */
struct sharing {
    const struct store_list *first, *avoided;
    /*
     * When a dump that is being rewritten was first added. Its new store files get this time.
     * Otherwise an old dump would look new, and the next dump would be paired with its pages.
     */
    const struct timespec *time;
};

/* What writing a dump came across in the store. */
struct store_findings {
    struct store_list created;
    struct store_list suspect; /* it found data there, but could not use it */
};

struct pack_output {
    struct outfile *file;
    struct store *store; /* if set, the file becomes a .cudref of this archive */
    bool locked;         /* without the store's lock, a .cudref holds all of its data itself */
    label_list labels;
    struct sharing sharing;
    const struct hash128 *original;  /* for a rewritten .cudref: see struct directory */
    uint64_t replaced_size;          /* of a .cudref that it replaces: see container_finish */
    struct bytes earlier;            /* a .cudref to keep inside it: see format/earlier.h */
    struct store_findings *findings; /* is added to; may be NULL */
};

/* The store that the output may share data with, or NULL. */
static inline const struct store *output_shared_store(const struct pack_output *output)
{
    return output->locked ? output->store : NULL;
}
