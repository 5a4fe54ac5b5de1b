/* Finds the busy modules and sections of code: those that a dump's launches and stacks need. */
#pragma once

#include "code/program.h"

static inline struct hash128 busy_module_key(uint32_t table, uint32_t row)
{
    return map_key(table, row);
}

/*
 * Returns the key of a section of code. `code` is the section's extent in the dump's source, or any
 * tail of it, because only the end counts.
 */
static inline struct hash128 busy_code_key(struct extent code)
{
    return map_key(extent_end(code), UINT64_MAX);
}

/*
 * Adds to `busy` the key of each module and each section of code that holds a launched kernel, a
 * thread's PC, the PC of a fault or a return address.
 */
struct error *busy_modules_find(struct program *program, struct map *busy);
