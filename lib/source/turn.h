/*
 * Keeps workers within the memory of one large dump. What a dump costs follows from what is read
 * of it: its section table, symbols and lines, and the frames of its pack. Most dumps need little
 * and are read side by side; the others take turns.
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

/* A source that takes the turn once much has been read from it. It is not to be closed. */
struct metered_source {
    struct source base;
    struct source *inner;
    struct turn *turn;
    uint64_t bytes_read;
};

struct metered_source source_metered(struct source *inner, struct turn *turn);
