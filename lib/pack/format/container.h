/* The shape that packs, .cudref files and store files share: header, frames, index, trailer. */
#pragma once

#include "pack/codec/codec.h"
#include "pack/format/frame.h"

#define CONTAINER_HEADER_SIZE 12

/* The values are part of the format. */
enum role {
    ROLE_PACK = 1,
    ROLE_REFERENCE,
    ROLE_STORE,
};

bool container_recognise(struct bytes head);

/* Whether a header, of whatever version, claims this role. */
bool container_starts_as(struct bytes head, enum role role);

/* Checks header and trailer, and decodes the index: a dump's directory, or a store's catalog. */
struct error *container_read(struct source *file, enum role *role, struct buffer *index);

/* Checks header and trailer, and gives the offset of the index, where the other frames end. */
struct error *container_locate_index(struct source *file, uint64_t *offset);

/* Fetches and decodes a frame of `file`. */
struct error *container_load(struct source *file, const struct frame *frame, struct buffer *plain);

struct error *container_begin(struct outfile *file, enum role role);

/* Writes a frame that decodes to `size` bytes, and says where it went. */
struct error *container_append(struct outfile *file, struct bytes stored, size_t size,
                               struct frame *frame);

/*
 * Writes the index and the trailer. `replaced_size` is the size of the file that this file
 * replaces, or 0. A replacement is padded to a size that none of its last 255 predecessors had, so
 * that rsync sees the change even though the modification time stays the same.
 */
struct error *container_finish(struct outfile *file, enum role role, struct coder *coder,
                               struct bytes index, uint64_t replaced_size);
