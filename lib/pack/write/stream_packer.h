/* Packs a stream in one pass. If that fails, the bytes that were read are not lost. */
#pragma once

#include "pack/write/pack.h"
#include "pack/write/stream_feed.h"

/* Set the feed's `input` and `only_copy`, and leave the rest at zero. */
struct stream_packer {
    struct stream_feed feed;
    struct packer *packer;
    struct source taken;
};

void stream_packer_release(struct stream_packer *packer);

/* Packs whatever arrives, and commits the output. */
struct error *stream_packer_run(struct stream_packer *packer, const struct pack_output *output,
                                const struct pack_options *options, struct pack_warnings *warnings);

/* The bytes that a failed run had read. The source is valid while the packer and its output are. */
struct source *stream_packer_taken(struct stream_packer *packer);
