/* Memory as a replayed warp sees it: its own stores, over what the dump holds. */
#pragma once

#include "replay/compute.h"
#include "state/thread.h"

#define RECENT_PIECES 16

struct memory {
    const struct thread_view *view;
    bool ignores_dump;     /* all global memory is unknown */
    bool has_changed;      /* what the dump holds was found not to be what the warp read */
    struct map distrusted; /* the addresses of loads that get nothing from the dump */

    VECTOR(struct cell) cells; /* the words that the warp stored */
    struct map cell_index;
    bool full; /* of cells: global memory no longer shows the warp's stores */

    /* A cell counts only while the age of its space is what it was at the store. */
    uint32_t local_age[WARP_LANES], shared_age;
    size_t shared_since; /* the size of the graph when shared memory last aged */

    uint64_t recent_pieces[RECENT_PIECES]; /* of global memory, read from the dump */
    uint64_t pieces_read;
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

/* The word that lies `skipped` bytes into the access; all of it, extended, if it is shorter. */
struct error *memory_load(struct memory *memory, const struct access *access, unsigned skipped,
                          struct value *value);
struct error *memory_store(struct memory *memory, const struct access *access, unsigned skipped,
                           struct value value);

/* What a load like this one would get from the dump at `address`, whatever the warp stored. */
struct error *memory_peek(const struct memory *memory, const struct node *load, uint64_t address,
                          struct value *value);

void memory_forget_local(struct memory *memory, unsigned lane);
void memory_forget_shared(struct memory *memory, const struct graph *graph);

/* Whether what `load` read is among the first `words` that the warp stored. */
bool memory_was_overwritten(const struct memory *memory, const struct graph *graph,
                            const struct node *load, size_t words);

/*
 * What `load` read, now that the run has ended; else unknown. The dump shows shared memory as a
 * warp saw it only after its last barrier, which was when the graph had `shared_since` nodes.
 */
struct error *memory_read_late(struct memory *memory, const struct graph *graph,
                               const struct node *load, size_t shared_since, struct value *value);
