/* A source gives random access to the bytes of a dump, whatever form they are stored in. */
#pragma once

#include "base/hash.h"
#include "base/outfile.h"
#include "base/scratch_tree.h"
#include "source/labels.h"

/* A stretch of a source: a section, or a cubin. */
struct extent {
    uint64_t offset, size;
};

typedef VECTOR(struct extent) extent_list;

struct source;

struct source_class {
    /* The range lies within the source. May be called from several threads at once. */
    struct error *(*read)(struct source *source, uint64_t offset, uint8_t *data, size_t size);
    void (*destroy)(struct source *source);
    /*
     * Announces that `size` bytes will be read from a related file, such as a buffers file, so that
     * a metered source (source/turn.h) can count them. May be NULL.
     */
    void (*charge)(struct source *source, uint64_t size);
    /*
     * Lists the lost byte ranges in order. A `thorough` search reads everything; otherwise only the
     * damage that `loss` reports is listed. May be NULL.
     */
    struct error *(*find_holes)(struct source *source, bool thorough, extent_list *holes);
};

struct source {
    const struct source_class *class;
    const char *form; /* "plain", "split", "pack", "cudref", or that of a stream */
    uint64_t size;
    struct permissions permissions;
    struct error *cut;  /* set if a compressed stream ended early; `size` is what arrived */
    struct error *loss; /* set if it is known from the start that some bytes cannot be read */
    /* A form without checksums for its parts has a digest of the whole dump instead. */
    bool has_digest;
    struct hash128 digest;
    label_list labels; /* of a pack, a .cudref or a split folder */
    /*
     * For a member of a tar or zip file: the folder into which its companion files were extracted
     * (source/companions.h), and the path that the member would have there.
     */
    struct scratch_tree *companions;
    char *home;
};

/* Where to look for the files beside a dump that was opened as `path`. `source` may be NULL. */
static inline const char *source_home(const struct source *source, const char *path)
{
    return source && source->home ? source->home : path;
}

/* Takes over `*fd`, a file of `size` bytes. */
struct error *source_from_file(int *fd, uint64_t size, struct permissions permissions,
                               struct source **source);

/* Borrows `bytes`. */
struct error *source_from_memory(struct bytes bytes, struct source **source);

/* Borrows `inner`, and makes many small reads of it cheap. For one thread only. */
struct error *source_cached(struct source *inner, struct source **source);

void source_close(struct source *source);
DEFINE_OWNED(source_close, struct source)

/* Makes the error for bytes whose hash differs from their source's `digest`. */
struct error *error_digest_mismatch(void);

/* Compares the digest of all the bytes that were read with the source's own. */
struct error *source_check_digest(const struct source *source, const struct digest *digest);

/* Reads exactly `size` bytes. */
struct error *source_read(struct source *source, uint64_t offset, void *data, size_t size);

/* Like source_read, but replaces a buffer's contents. */
struct error *source_load(struct source *source, uint64_t offset, size_t size, struct buffer *into);

static inline uint64_t extent_end(struct extent extent)
{
    return extent.offset + extent.size;
}

/* What is left of `whole` from `offset` on. */
static inline struct extent extent_from(struct extent whole, uint64_t offset)
{
    return offset < whole.size ? (struct extent){whole.offset + offset, whole.size - offset}
                               : (struct extent){0};
}

/* The first of these ordered, separate extents that overlaps `wanted`; or NULL. */
const struct extent *extents_find(const extent_list *list, struct extent wanted);

uint64_t extents_size(const extent_list *list);

/* The first part of `wanted` that no extent in `list` overlaps; empty if there is none. */
struct extent extents_first_gap(const extent_list *list, struct extent wanted);

/* Appends an extent that starts no earlier than the last, and joins the two if they touch. */
struct error *extents_append(extent_list *list, struct extent extent);

/* Hashes a stretch of any size. */
struct error *source_hash(struct source *source, struct extent bytes, struct hash128 *hash);

/*
 * Reads the string at `offset` of a string table into `storage`. `*text` is NULL if the string is
 * unterminated, or longer than `longest`.
 */
struct error *source_read_string(struct source *source, struct extent table, uint64_t offset,
                                 size_t longest, struct buffer *storage, const char **text);
