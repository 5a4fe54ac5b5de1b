/*
 * Lets a pipe be read again from its start after an attempt to pack it has failed. Each failed
 * attempt supplies a source with the bytes that it had consumed. These are replayed, and then
 * reading continues from the pipe.
 */
#pragma once

#include "source/source.h"
#include "source/stream.h"

#define REWINDABLE_MOST_REWINDS 8

struct rewindable {
    struct stream *stream;
    uint64_t position;
    struct source *taken[REWINDABLE_MOST_REWINDS]; /* each is longer than the one before it */
    size_t taken_count;
};

/* Gives fewer than `size` bytes only at the end. A failure takes nothing from the stream. */
struct error *rewindable_read(struct rewindable *input, uint8_t *data, size_t size, size_t *got);

/* Whether the next byte comes from an earlier reader, and not from the stream. */
bool rewindable_is_behind(const struct rewindable *input);

/*
 * Goes back to the start. `taken` has the bytes that were read since the last rewind. Returns true
 * if `taken` is longer than all earlier sources. It is then borrowed, and must outlive `input`.
 */
bool rewindable_rewind(struct rewindable *input, struct source *taken);
