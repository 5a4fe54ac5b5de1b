/*
 * Finds which bytes of its parameters a launch can read. The other bytes are padding and unused
 * slots of arrays, which hold whatever lay on the host's stack.
 */
#pragma once

#include "state/thread.h"

enum byte_use {
    BYTE_UNREAD,     /* no thread reads it on any path */
    BYTE_MAYBE_READ, /* an index or a pointer that we could not work out may lead to it */
    BYTE_READ,
};

/* Fills `uses` with an enum byte_use for each byte of the parameters of `place->grid`. */
struct error *param_reads_find(struct program *program, const struct place *place,
                               struct buffer *uses);
