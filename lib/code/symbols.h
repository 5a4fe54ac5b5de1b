/* The functions and variables of a relocated cubin. */
#pragma once

#include "code/cubin.h"

enum symbol_space {
    SYMBOL_CODE,
    SYMBOL_GLOBAL,   /* __device__ and __managed__ */
    SYMBOL_CONSTANT, /* __constant__; it too has a global address */
    SYMBOL_SHARED,   /* the address is an offset into a block's shared memory */
};

struct symbol {
    uint64_t address, size;
    const char *name; /* mangled; an optimised callee's "$kernel$" prefix is removed */
    const struct cubin_section *section;
    uint64_t entry; /* the offset of its symbol table entry in the dump's source */
    uint32_t index; /* in the symbol table */
    enum symbol_space space;
    bool is_kernel;
};

/* Both lists are sorted by address, and leave out symbols that were never loaded on the GPU. */
struct symbols {
    VECTOR(struct symbol) functions, variables;
};

struct error *symbols_read(struct cubin *cubin, struct symbols *symbols);
void symbols_release(struct symbols *symbols);

/* The innermost function that holds `address`, or NULL. */
const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address);

/* The function whose section holds `function`: for an optimised callee, its kernel. */
const struct symbol *symbols_owner_of(const struct symbols *symbols, const struct symbol *function);
