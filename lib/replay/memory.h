/* Memory as a replayed warp sees it: the warp's own stores, laid over what the dump holds. */
#pragma once

#include "replay/compute.h"
#include "state/thread.h"

#define RECENT_CHUNKS 16

struct memory {
    const struct thread_view *view;
    bool ignores_dump;     /* all global memory is unknown */
    bool has_changed;      /* the dump's memory was found to differ from what the warp read */
    struct map distrusted; /* the PCs of loads that must not read the dump */

    VECTOR(struct cell) cells; /* the words that the warp stored */
    struct map cell_index;
    bool full; /* a store was dropped for lack of cells, so the dump is not read */

    /*
     * Incrementing an age forgets all stores to that memory: a cell is valid only while its age
     * equals the current age of its space.
     */
    uint32_t local_age[WARP_LANES], shared_age;
    size_t shared_since; /* the graph's node count when shared_age last changed */

    /* The chunks of global memory that were last read from the dump. */
    uint64_t recent_chunks[RECENT_CHUNKS];
    uint64_t chunks_read;
};

/* One lane's part in a load or a store. */
struct access {
    const struct sass_instruction *instruction;
    struct tracer tracer;
    enum address_space space; /* SPACE_NONE for a generic address that is not known */
    struct value_pair address;
    unsigned size;
};

void memory_release(struct memory *memory);

/* Forgets the warp's stores. */
void memory_reset(struct memory *memory);

/*
 * Loads the word that lies `skipped` bytes into the access. An access shorter than a word is loaded
 * whole, and extended to 32 bits.
 */
struct error *memory_load(struct memory *memory, const struct access *access, unsigned skipped,
                          struct value *value);
struct error *memory_store(struct memory *memory, const struct access *access, unsigned skipped,
                           struct value value);

/*
 * Reads the dump at `address` with the space, size and sign of `load`. The warp's own stores are
 * ignored.
 */
struct error *memory_peek(const struct memory *memory, const struct node *load, uint64_t address,
                          struct value *value);

void memory_forget_local(struct memory *memory, unsigned lane);
void memory_forget_shared(struct memory *memory, const struct graph *graph);

/* Whether the word that `load` read is among the first `words` words that the warp stored to. */
bool memory_was_overwritten(const struct memory *memory, const struct graph *graph,
                            const struct node *load, size_t words);

/*
 * After a run, fetches from the dump the value that `load` read, or gives an unknown value. The
 * dump's shared memory is valid only for loads after the warp's last barrier, at which the graph
 * had `shared_since` nodes.
 */
struct error *memory_read_late(struct memory *memory, const struct graph *graph,
                               const struct node *load, size_t shared_since, struct value *value);
