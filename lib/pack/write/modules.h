/*
 * Finds a base for each cubin: its other copy, relocated or not, or the same module from an earlier
 * run. A base is never stored as edits itself, so these references do not chain.
 */
#pragma once

#include "pack/write/catalog.h"

/* Borrows the catalog. */
struct modules {
    struct catalog *catalog;
    struct map firsts; /* from a key to where the dump has the bytes that are stored for it */
    piece_list loaded;
    /* Of the cubin at hand. */
    struct hash128 identity;
    uint64_t hint;
    bool twin_follows;
};

void modules_release(struct modules *modules);

/*
 * Chooses a base for each piece of the job. For a piece without one, adds similar archived code to
 * the job's history. Jobs must come in order.
 */
struct error *modules_recognise(struct modules *modules, struct source *dump, struct job *job);

/* The key under which a frame lists the code of a piece that is split, or the rest of it. */
struct hash128 modules_half_key(const struct code_piece *code, size_t frame);
