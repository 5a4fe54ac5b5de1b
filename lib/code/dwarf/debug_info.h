/* The functions, variables and types of a cubin that was built with -G, as a tree in one array. */
#pragma once

#include "code/cubin.h"
#include "code/dwarf/entry.h"

struct debug_info;

/* A cubin without DWARF gives an empty tree. */
struct error *debug_info_read(struct cubin *cubin, struct debug_info **info);
void debug_info_free(struct debug_info *info);
DEFINE_OWNED(debug_info_free, struct debug_info)

/* The entry at this offset, or NULL. */
const struct debug_entry *debug_info_entry(const struct debug_info *info, uint64_t offset);

/* The function that starts at `address`, or NULL. */
const struct debug_entry *debug_info_function(const struct debug_info *info, uint64_t address);

/* Finds the outermost inlined call within `scope` whose code holds `address`, or NULL. */
const struct debug_entry *debug_entry_inlined_at(const struct debug_entry *scope, uint64_t address);

/* The entry that holds the name and type of an inlined call or of one of its parameters. */
static inline const struct debug_entry *debug_info_origin(const struct debug_info *info,
                                                          const struct debug_entry *entry)
{
    return debug_info_entry(info, entry->origin) ?: entry;
}

#define DEBUG_EACH_CHILD(child, parent)                  \
    for (const struct debug_entry *child = (parent) + 1; \
         (child) <= (parent) + (parent)->descendants; (child) += 1 + (child)->descendants)
