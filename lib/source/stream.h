/*
 * Input that can be read only once, from start to end: a pipe, compressed data, or a member of a
 * tar or zip file. gzip and zstd are decoded here and not by libarchive, which ignores gzip's
 * checksum, refuses zstd's long windows, and drops the last block of a stream that is cut short.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct stream;

/* Takes over `*fd`, and decompresses if the first bytes call for it. */
struct error *stream_open(int *fd, struct stream **opened);
void stream_close(struct stream *stream);
DEFINE_OWNED(stream_close, struct stream)

/* Where a stream's bytes come from, if not from a descriptor. */
struct stream_reader {
    /* Returns 0 only at the end of the data, and sets `*flaw` if the data ended early. */
    size_t (*read)(void *context, uint8_t *data, size_t size, struct error **flaw);
    void (*close)(void *context); /* may be NULL */
    void *context;
    const char *form;
};

/* As stream_open. The reader is closed with the stream, or at once if this fails. */
struct error *stream_open_reader(const struct stream_reader *reader, struct stream **opened);

/* Opens a stream that does not decompress, in two steps. stream_start cannot fail. */
struct error *stream_new(const struct stream_reader *reader, struct stream **created);
void stream_start(struct stream *stream);

/* Whether these first bytes start gzip or zstd data. */
bool stream_is_compressed(struct bytes head);

/* "plain", "gzip", "zstd", or its reader's form. */
const char *stream_form(const struct stream *stream);

/* Whether decoding may hold more than a few megabytes, as `zstd --long` and `xz -9` demand. */
bool stream_has_large_window(const struct stream *stream);

/* The first bytes, as many as an ELF header has, without consuming them. */
struct bytes stream_head(const struct stream *stream);

/*
 * Returns fewer than `size` bytes only at the end. An error ends the stream instead of failing the
 * call, so that the bytes that did arrive can be kept. Call stream_take_flaw afterwards.
 */
size_t stream_read(struct stream *stream, uint8_t *data, size_t size);

/*
 * Hands over the error that ended the stream, if any. After ERROR_TRUNCATED, the bytes read are
 * valid.
 */
struct error *stream_take_flaw(struct stream *stream);
