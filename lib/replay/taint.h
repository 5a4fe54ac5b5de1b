/* Static taint analysis of a listing: which addresses a value may flow into, on any path. */
#pragma once

#include "replay/disassembly.h"

/*
 * Whether some store or atomic may have an address that was computed from the pointer at `offset`
 * of bank 0. The pointer is followed through registers, and is lost once it passes through memory.
 */
struct error *taint_reaches_a_store(struct listing *listing, uint64_t offset, bool *reaches);

/* Whether the address of the access at `pc` may have been computed from the result of a load. */
struct error *taint_loads_reach(struct listing *listing, uint64_t pc, bool *reach);
