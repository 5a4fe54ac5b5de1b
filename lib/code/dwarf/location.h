/* Where a -G build keeps a variable while one instruction is about to run. */
#pragma once

#include "code/dwarf/debug_info.h"

/* The kinds of location. Each comment says what a variable_location's `number` then is. */
enum variable_home {
    HOME_UNKNOWN,
    HOME_CONSTANT,     /* its value */
    HOME_PTX_REGISTER, /* the register's name, as in code/dwarf/register_map.h */
    HOME_STACK,        /* an offset from the frame's base, modulo 2^64 */
    HOME_PARAMETERS,   /* an offset into constant bank 0 */
    HOME_SHARED,       /* an offset into shared memory */
    HOME_GLOBAL,       /* an address */
};

struct variable_location {
    enum variable_home home;
    uint64_t number;
    /* For a variable that moves, the code in which this location holds; else 0. */
    uint64_t start, end;
};

struct error *variable_locate(struct cubin *cubin, const struct debug_entry *variable, uint64_t pc,
                              struct variable_location *location);
