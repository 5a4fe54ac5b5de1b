/*
 * Maps PTX registers, by which DWARF locates variables, to the GPU's real registers. The map comes
 * from the section .nv_debug_info_reg_sass.
 */
#pragma once

#include "code/symbols.h"

/* One word of a PTX register, while it lives in one of the GPU's general registers. */
struct register_range {
    uint64_t name; /* the PTX name as a big-endian number: "%r1" is 0x257231 */
    uint32_t word; /* 0 is the lowest */
    /* offsets into the function: where the word is written, and where the register is reused. */
    uint32_t start, end;
    uint8_t number; /* of the general register */
    uint8_t first_byte, size;
};

typedef VECTOR(struct register_range) register_map;

/*
 * Reads the ranges of `function`, sorted by name. Values that live in a predicate, a uniform
 * register or memory are left out.
 */
struct error *register_map_read(struct cubin *cubin, const struct symbol *function,
                                register_map *map);
