/* The index of a pack or a .cudref: where its segments are, and which store files it needs. */
#pragma once

#include "pack/format/container.h"

#define EARLIER_LARGEST MIB(1)

struct directory_entry {
    struct extent extent; /* of the dump */
    struct frame segment;
};

struct directory {
    enum role role;
    uint64_t dump_size;
    uint8_t archive[STORE_ID_SIZE]; /* of a .cudref */
    struct store_list files;
    VECTOR(struct directory_entry) entries;
    label_list labels;
    /* The hash of the directory as it was read. Through the checksums, it covers every frame. */
    struct hash128 hash;
    /*
     * If the file is a rewrite, the `hash` of the first version; otherwise its own `hash`. A value
     * of zero is not written.
     */
    struct hash128 original;
    /* The hash of the keys of all pages that the dump takes from the store, or zero if unknown. */
    struct hash128 pages;
    bool has_parity;       /* each of its store files had parity when it was written */
    struct extent earlier; /* of the file, or empty: see earlier.h */
};

/* Fails with ERROR_FOREIGN for a store file. */
struct error *directory_read(struct source *file, struct directory *directory);

/* Notes a segment for the next `size` bytes of the dump. */
struct error *directory_add(struct directory *directory, uint64_t size, struct frame segment);

/* Adds the key of the dump's next page to the digest from which `pages` is taken. */
static inline void directory_digest_page(struct digest *digest, struct hash128 key)
{
    uint8_t bytes[sizeof key];
    store_u64(bytes, key.low);
    store_u64(bytes + sizeof key.low, key.high);
    digest_add(digest, bytes, sizeof bytes);
}

struct error *directory_encode(struct directory *directory, struct buffer *out);
void directory_release(struct directory *directory);
