/*
 * An index of the data that an archive already holds, for deduplication. Each store file lists its
 * frames, and for each frame the keys of its pieces (pages, or parts of cubins). To save memory,
 * only a few keys of each frame are loaded, called its anchors. When a lookup hits an anchor, the
 * frame's other keys are read from disk.
 */
#pragma once

#include "pack/format/store.h"
#include "pack/write/job.h"
#include "pack/write/output.h"

struct catalog_entry {
    struct frame frame, keys;
    bool loaded, unusable;
    bool remembered; /* its pages were put into the table of pages */
    /* These describe the frame's direct and indirect bases, and are set once it is loaded. */
    unsigned depth;
    uint32_t bases_cost; /* their decoded sizes */
    store_names bases_files;
};

/* A zeroed catalog is empty. Each category may be searched by a thread of its own. */
struct catalog {
    const struct store *store;
    const struct store_list *avoided;
    bool for_sharing;                     /* a new dump will rest on its frames */
    struct store_origin origin;           /* of the new dump */
    VECTOR(struct catalog_entry) entries; /* an entry's index is its frame's number */
    struct map anchors;
};

/* Loads the anchors of a limited number of store files. Skips files that cannot be read. */
struct error *catalog_load(struct catalog *catalog, const struct store *store, uint64_t dump_size,
                           struct sharing sharing);

/* Loads all the anchors of one store file. */
struct error *catalog_load_file(struct catalog *catalog, const struct store *store,
                                struct store_name name);

void catalog_release(struct catalog *catalog);

#define CATALOG_MOST_HITS 4

/* The first few frames that have a given anchor, without those known to be unusable. */
struct catalog_hits {
    uint32_t frames[CATALOG_MOST_HITS];
    size_t count;
};

/* Looks up an anchor, which is the low half of a piece's key or is derived from its hint. */
struct catalog_hits catalog_find(const struct catalog *catalog, enum category category,
                                 uint64_t anchor);

/*
 * Lists a frame's pieces, with their offsets in the frame. The list is empty if the frame or one of
 * its bases is damaged, or lies in a file that is to be avoided.
 */
struct error *catalog_pieces(struct catalog *catalog, uint32_t frame, piece_list *pieces);

/* Encodes the list that catalog_pieces reads. */
void catalog_encode_keys(const piece_list *pieces, struct buffer *out);

/* Appends an entry to the catalog of a store file that is being written. */
struct error *catalog_describe(const struct catalog_entry *entry, const piece_list *pieces,
                               struct buffer *out);

typedef VECTOR(struct frame) frame_list;

/* Lists all the frames of a store file before its catalog, in the order in which they lie. */
struct error *catalog_list_frames(struct source *file, frame_list *frames);

/* Checks every byte of a store file. */
struct error *catalog_verify(struct source *file);
