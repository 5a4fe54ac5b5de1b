/*
 * A bundle is a file that libarchive reads for us: a tar or zip file, or xz, bzip2 or lz4 data.
 * Compressed data that is not a tar file counts as a bundle with one nameless member.
 */
#pragma once

#include "source/stream.h"

struct bundle;

/* Rules out, by the first bytes, ELF files and the zeros that look like an empty tar file. */
bool bundle_is_possible(struct bytes head);

bool bundle_starts_as_zip(struct bytes head);

/* Sets `*bundle` to NULL if the file is not a bundle. Borrows `fd`, and moves its position. */
struct error *bundle_open_file(int fd, struct bytes head, struct bundle **bundle);

/*
 * Like bundle_open_file. It takes over `*stream` if that holds a bundle; otherwise `*stream` can
 * still be read from its start. A zip file is copied to scratch space, because only the index at
 * its end says which members it has and which are links.
 */
struct error *bundle_open_stream(struct stream **stream, struct bundle **bundle);

void bundle_close(struct bundle *bundle);
DEFINE_OWNED(bundle_close, struct bundle)

/* A bundle keeps the bytes that it reads from a stream, until this is called. */
void bundle_stop_recording(struct bundle *bundle);

/* Closes a bundle that is still recording, and gives its stream from the start. */
struct stream *bundle_into_stream(struct bundle *bundle);

/* Whether it is a tar or zip file. */
bool bundle_has_files(const struct bundle *bundle);

/* A member of a tar or zip file. Its strings last until the next call of bundle_next. */
struct bundle_member {
    const char *name; /* NULL at the end */
    enum {
        MEMBER_OTHER,
        MEMBER_FILE,
        MEMBER_SYMBOLIC_LINK,
        MEMBER_HARD_LINK
    } kind;
    const char *target; /* of a link; that of a hard link is spelled like a member's name */
};

struct error *bundle_next(struct bundle *bundle, struct bundle_member *member);

/* Opens the current member, a file. Close the stream before calling bundle_next again. */
struct error *bundle_read_member(struct bundle *bundle, struct stream **stream);

/* Takes over `*bundle`, and gives its nameless member. */
struct error *bundle_decompress(struct bundle **bundle, struct stream **stream);
