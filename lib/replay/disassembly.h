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
    struct sass_instruction **decoded; /* each on first use */
    struct vertices *vertices;         /* see replay/vertices.h */
};

struct disassembly {
    struct module *module; /* borrowed */
    unsigned architecture;
    VECTOR(struct listing *) listings;
    size_t count; /* of instructions in all of them */
};

void disassembly_release(struct disassembly *code);

/*
 * The section that has an instruction at `address`; NULL if the module has none, or if it would
 * pass LIMIT_REPLAY_CODE. The addresses that a -G build's instructions hold are filled in.
 */
struct error *disassembly_listing(struct disassembly *code, uint64_t address,
                                  struct listing **listing);

static inline bool listing_holds(const struct listing *listing, uint64_t address)
{
    const uint64_t offset = address - listing->address;
    return offset % SASS_SIZE == 0 && offset / SASS_SIZE < listing->count;
}

/* At an address that the listing holds. The instruction lasts as long as the code. */
struct error *listing_instruction(struct listing *listing, uint64_t address,
                                  const struct sass_instruction **instruction);

/* Both steps in one. The instruction is NULL where the listing would be. */
struct error *disassembly_instruction(struct disassembly *code, uint64_t address,
                                      const struct sass_instruction **instruction);
