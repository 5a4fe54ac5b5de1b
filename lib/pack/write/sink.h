/* Where finished jobs go: into one pack, or into a .cudref and the store of its archive. */
#pragma once

#include "pack/write/catalog.h"
#include "pack/write/output.h"

struct sink;

/* Borrows the output and the catalog. */
struct error *sink_new(const struct pack_output *output, const struct catalog *catalog, int level,
                       struct sink **created);

/* Discards whatever was not finished. */
void sink_free(struct sink *sink);

/* Jobs must come in order. */
struct error *sink_put(struct sink *sink, const struct job *job);

/* Commits the store files, and only then the output. */
struct error *sink_finish(struct sink *sink);

/* How many bytes of the dump the sink has taken. */
uint64_t sink_size(const struct sink *sink);

/* Reads the dump's bytes back from the unfinished files, after sink_put or sink_finish failed. */
struct error *sink_read_back(struct sink *sink, uint64_t offset, uint8_t *data, size_t size);
