/*
 * Applies relocations to code. In a dump's cubins, the addresses that instructions hold are zero or
 * garbage.
 */
#pragma once

#include "code/cubin.h"

/*
 * `code` is a copy of the part of `section` that starts at `address`. This fills in its data
 * addresses and call targets as they were on the GPU. A call that leaves the module gets 0.
 */
struct error *sass_relocate(struct cubin *cubin, const struct cubin_section *section,
                            uint64_t address, struct buffer *code);
