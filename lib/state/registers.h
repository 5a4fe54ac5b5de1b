/* The registers of a thread and of its warp, as they were when the dump was written. */
#pragma once

#include "dump/walk.h"

/* words_hold tells whether a register is in the dump. Each predicate is a word, 0 or 1. */
struct registers {
    struct words general, predicates;
    struct words uniform, uniform_predicates;
};

/* Reads the registers of `place->lane`, and the uniform registers of `place->warp`. */
struct error *registers_read(const struct place *place, struct registers *registers);

/* Reads registers `number` and `number + 1` as 64 bits. Returns false if the dump lacks either. */
bool registers_pair(const struct words *set, uint32_t number, uint64_t *value);
