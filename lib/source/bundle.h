/*
 * What libarchive recognises and reads: tar and zip files, and xz, bzip2 and lz4 data. Compressed
 * data that is no tar is a bundle of one nameless member.
 */
#pragma once

#include "source/stream.h"

struct bundle;

/* Rules out by their first bytes an ELF file, and the zeros that would pass for an empty tar. */
bool bundle_is_possible(struct bytes head);

/* `*bundle` is NULL if the file is of no such kind. Borrows `fd`, and moves its position. */
struct error *bundle_open_file(int fd, struct bundle **bundle);

/* The same, and takes over `*stream` if there is a bundle. Else `*stream` has all of its bytes. */
struct error *bundle_open_stream(struct stream **stream, struct bundle **bundle);

void bundle_close(struct bundle *bundle);
DEFINE_OWNED(bundle_close, struct bundle)

/* A bundle keeps the bytes that it reads from a stream, until this is called. */
void bundle_stop_recording(struct bundle *bundle);

/* Closes a bundle that is still recording, and gives its stream from the start. */
struct stream *bundle_into_stream(struct bundle *bundle);

/* Whether it is a tar or zip file. */
bool bundle_has_files(const struct bundle *bundle);

/* Moves to the next regular file. `*name` lasts until the next call, and is NULL at the end. */
struct error *bundle_next(struct bundle *bundle, const char **name);

/* The present member. Close the stream before the bundle moves on. */
struct error *bundle_read_member(struct bundle *bundle, struct stream **stream);

/* Takes over `*bundle`, and gives its nameless member. */
struct error *bundle_decompress(struct bundle **bundle, struct stream **stream);
