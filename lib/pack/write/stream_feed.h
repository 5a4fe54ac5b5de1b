/*
 * Cuts a stream into jobs. GPU memory comes first in a dump, and is packed as it arrives. The rest,
 * called the tail, can be understood only with the section table, which comes last. So the tail is
 * spooled to a scratch file.
 */
#pragma once

#include "pack/write/job.h"
#include "pack/write/rewindable.h"

/* Each byte that was read is in one place: a job, the tail, or `pending`. */
struct stream_feed {
    struct rewindable *input;
    bool only_copy;      /* a stop request ends the stream, and does not fail */
    bool stop_at_tail;   /* whether jobs end at the device table */
    struct source *tail; /* once it was spooled */
    uint64_t tail_start;
    uint64_t position;     /* of `pending` */
    struct buffer pending; /* was read, and comes next */
    bool ended, stopped;
};

void stream_feed_release(struct stream_feed *feed);

/* Gives the next job of memory. */
struct error *stream_feed_next(void *feed, struct job *job);

/*
 * Moves the rest of the stream to a scratch file. `feed->tail` then reads like the dump with zeros
 * in place of its memory: it has the ELF header, and the spooled bytes at their true offsets. If
 * the scratch file fails, the tail ends early and the feed continues from its end.
 */
struct error *stream_feed_spool(struct stream_feed *feed);

/* Whether every byte was handed on. */
bool stream_feed_is_drained(const struct stream_feed *feed);
