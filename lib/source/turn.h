/*
 * Limits parallel workers to about the memory that one large dump needs. A dump's memory use
 * follows from how much of it is read: its section table, symbols, line tables and pack frames.
 * Most dumps need little and are read in parallel. A worker with a larger dump must first take the
 * "turn", which is a process-wide mutex.
 */
#pragma once

#include "source/source.h"

/* One for each worker. */
struct turn {
    unsigned workers; /* how many there are */
    bool taken;
};

/* Waits until no other worker has the turn. Does nothing if this one has it. */
void turn_take(struct turn *turn);
void turn_release(struct turn *turn);

/*
 * A wrapper that counts the bytes read from `inner`, and takes the turn once they exceed the
 * worker's share. Do not close it.
 */
struct metered_source {
    struct source base;
    struct source *inner;
    struct turn *turn;
    uint64_t bytes_read;
};

struct metered_source source_metered(struct source *inner, struct turn *turn);
