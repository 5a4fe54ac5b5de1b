/* Compresses the pieces that a job must store, and so produces the bytes of its frames. */
#pragma once

#include "pack/format/cache.h"
#include "pack/write/job.h"

/* All of it is borrowed. */
struct job_encoder {
    struct coder *coder;
    struct cache *cache; /* of the archive's frames */
    struct source *dump; /* needed only for jobs of code; else it may be NULL */
    bool best;
};

struct error *encode_frames(const struct job_encoder *encoder, struct job *job);
