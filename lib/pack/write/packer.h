/*
 * Takes jobs through the pipeline: read and hash them in parallel, decide in order what is new,
 * encode the new data in parallel, and write it in order. So the output is the same for any number
 * of threads.
 */
#pragma once

#include "base/progress.h"
#include "pack/write/job.h"
#include "pack/write/output.h"

struct packer;

struct packer_setup {
    const struct pack_output *output;
    int level;
    struct work_options work;
    uint64_t dump_size;    /* a guess will do */
    struct digest *digest; /* if set, is fed every byte */
    bool unstoppable;      /* a stop request is left to the feed */
    bool best;
};

/* `*created` is to be freed even after a failure. */
struct error *packer_new(const struct packer_setup *setup, struct packer **created);
void packer_free(struct packer *packer);
DEFINE_OWNED(packer_free, struct packer)

/* Where jobs come from. */
struct feed {
    /* Fills in a job, or leaves it empty at the end. */
    struct error *(*next)(void *context, struct job *job);
    void *context;
    struct source *source; /* NULL if the jobs come with their bytes */
    bool large;            /* jobs may be of JOB_SIZE_CODE */
};

/* Packs the next part of the dump. */
struct error *packer_run(struct packer *packer, const struct feed *feed);

/* Commits the output. */
struct error *packer_finish(struct packer *packer);

/*
 * After a failure, reads back bytes that a feed without a source has handed over, whether they were
 * written or still in flight. Reduces `*size` to the number of bytes that it gave.
 */
struct error *packer_read_back(struct packer *packer, uint64_t offset, uint8_t *data, size_t *size);
