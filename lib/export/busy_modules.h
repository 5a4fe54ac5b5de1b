/* The modules, and the sections of code in them, that a dump's stacks need. */
#pragma once

#include "code/program.h"

static inline struct hash128 busy_module_key(uint32_t table, uint32_t row)
{
    return map_key(table, row);
}

/* `code` is where the dump's source has a section of code, or any part up to that section's end. */
static inline struct hash128 busy_code_key(struct extent code)
{
    return map_key(extent_end(code), UINT64_MAX);
}

/*
 * Adds each module and each section of code that has a launched kernel, or at which a thread
 * stands, faulted or will return.
 */
struct error *busy_modules_find(struct program *program, struct map *busy);
