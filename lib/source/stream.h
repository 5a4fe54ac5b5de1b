/* Input that can be read only once, from start to end: a pipe, or gzip or zstd data. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct stream;

/* Takes over `*fd`, and decompresses if the first bytes call for it. */
struct error *stream_open(int *fd, struct stream **opened);
void stream_close(struct stream *stream);
DEFINE_OWNED(stream_close, struct stream)

/* Whether these first bytes start gzip or zstd data. */
bool stream_is_compressed(struct bytes head);

/* "plain", "gzip" or "zstd". */
const char *stream_form(const struct stream *stream);

/* The first bytes, as many as an ELF header has, without consuming them. */
struct bytes stream_head(const struct stream *stream);

/*
 * Gives fewer than `size` bytes only at the end. Whatever goes wrong ends the stream instead of
 * failing, so that what did arrive can be kept: ask stream_take_flaw then.
 */
size_t stream_read(struct stream *stream, uint8_t *data, size_t size);

/* Why the stream ended early, if it did. ERROR_TRUNCATED means that what arrived is sound. */
struct error *stream_take_flaw(struct stream *stream);
