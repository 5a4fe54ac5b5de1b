/* What DWARF calls a debugging information entry, with the attributes that are of use here. */
#pragma once

#include "base/bytes.h"

enum debug_storage {
    STORAGE_NONE,
    STORAGE_CONSTANT,   /* `value` is the variable's value */
    STORAGE_EXPRESSION, /* `expression` says where it is */
    STORAGE_LIST,       /* `value` is the offset of a location list in .debug_loc */
};

/* An attribute that the entry lacks is 0. */
struct debug_entry {
    uint64_t offset;      /* in .debug_info */
    uint32_t descendants; /* how many; they follow this entry in the array */
    uint16_t tag;
    uint8_t storage; /* of a variable or parameter: an enum debug_storage */
    bool is_declaration;
    const char *name, *symbol;
    uint64_t type, origin; /* offsets of other entries */
    uint64_t low_pc, high_pc;
    uint64_t size, encoding, address_class;
    uint64_t value; /* a member's offset, an array's length or an enumerator's value */
    uint64_t bit_size, bit_offset;
    /* The site of an inlined call; for other entries, `line` is that of the declaration. */
    uint64_t call_file, line;
    struct bytes expression;
};

/* Whether `address` lies in the code of a function, an inlined call or a block. */
static inline bool debug_entry_holds(const struct debug_entry *entry, uint64_t address)
{
    return address >= entry->low_pc && address < entry->high_pc;
}
