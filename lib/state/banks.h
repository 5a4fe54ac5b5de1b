/* A grid's constant banks, and what the driver puts into bank 0 for a launch. */
#pragma once

#include "dump/walk.h"

/*
 * These banks hold the compiler's tables, and can be read from the cubin. Bank 3 cannot: it belongs
 * to the program, which may have changed it.
 */
#define BANK_OF_LITERALS 2
#define BANK_OF_ADDRESSES 4

/* Offsets into bank 0. Parameters start where the grid's row says. */
struct bank0_layout {
    uint32_t block_dim, grid_dim;         /* three words each */
    uint32_t shared_window, local_window; /* two words each; 0 if code does not read it there */
    uint32_t stack_pointer;
    /* Where it holds the 64-bit global addresses of the parameters and of itself; 0 if unknown. */
    uint32_t params_address, bank_address;
};

struct bank0_layout bank0_layout_of(const struct row *device);

/*
 * Finds constant bank `number` of `place->grid`. The row does not exist if there is no such bank.
 */
struct error *bank_find(const struct dump *dump, const struct place *place, uint64_t number,
                        struct row *bank);

/* Finds that bank's contents in global memory. `bytes` is empty if the dump lacks them. */
struct error *bank_bytes(const struct dump *dump, const struct place *place, uint64_t number,
                         struct extent *bytes);
