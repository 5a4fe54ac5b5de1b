/* Packs a dump that can be read by offset. doc/internals/pack-format.md describes the result. */
#pragma once

#include "dump/dump.h"
#include "pack/write/packer.h"

struct pack_options {
    int level;
    const struct layout *layout; /* may be NULL, which costs size */
    struct work_options work;
    bool best; /* code gets the smaller and slower method */
};

/* What was wrong with an input that was packed all the same. */
struct pack_warnings {
    struct error *early_end; /* why a stream ended early; see stream_take_flaw */
    struct error *problem;   /* what is wrong with the dump, or that it is none */
    struct error *unplanned; /* why it was packed without regard to its sections */
};

void pack_warnings_release(struct pack_warnings *warnings);

/* Packs the source, and commits the output. */
struct error *pack_source(struct source *source, const struct pack_output *output,
                          const struct pack_options *options, struct pack_warnings *warnings);

/*
 * Packs from `start` to the source's end. The section table guides the choice of codecs, unless
 * `layout` is NULL or `warnings->unplanned` is set.
 */
struct error *pack_range(struct packer *packer, struct source *source, uint64_t start,
                         const struct layout *layout, struct pack_warnings *warnings);

/* Says in `*problem` what is wrong with a dump, if anything. `*dump` is NULL if it won't open. */
struct error *pack_examine(struct source *source, const struct layout *layout, struct dump **dump,
                           struct error **problem);

/* The least size of a dump with these first bytes, or 0. */
uint64_t pack_least_size(struct bytes head);

/* What is wrong with a dump, as far as its first bytes and its size tell. */
struct error *pack_check_size(struct bytes head, uint64_t size);
