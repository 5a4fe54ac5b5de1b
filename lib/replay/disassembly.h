/* The instructions of one module, decoded a section at a time as a replay comes to them. */
#pragma once

#include "code/program.h"
#include "sass/instruction.h"

/* One text section: a function, with the callees that the compiler put beside it. */
struct listing {
    uint64_t address;
    size_t count;
    unsigned architecture;
    struct buffer bytes;
    struct sass_instruction **decoded; /* each is decoded on first use */
    struct vertices *vertices;         /* see replay/vertices.h */
};

struct disassembly {
    struct module *module; /* borrowed */
    unsigned architecture;
    VECTOR(struct listing *) listings;
    size_t count; /* the number of instructions in all listings */
};

void disassembly_release(struct disassembly *code);

/*
 * Finds the listing that has an instruction at `address`. `code` owns it. It is NULL if the module
 * has no such section, or if loading it would exceed LIMIT_REPLAY_CODE. Relocations are applied,
 * which fills in the addresses that the instructions of a -G build hold.
 */
struct error *disassembly_listing(struct disassembly *code, uint64_t address,
                                  struct listing **listing);

static inline bool listing_holds(const struct listing *listing, uint64_t address)
{
    const uint64_t offset = address - listing->address;
    return offset % SASS_SIZE == 0 && offset / SASS_SIZE < listing->count;
}

/*
 * Decodes the instruction at `address`, which the listing must hold. The listing owns the result.
 */
struct error *listing_instruction(struct listing *listing, uint64_t address,
                                  const struct sass_instruction **instruction);

/*
 * Calls disassembly_listing and then listing_instruction. The instruction is NULL if there is no
 * listing.
 */
struct error *disassembly_instruction(struct disassembly *code, uint64_t address,
                                      const struct sass_instruction **instruction);
