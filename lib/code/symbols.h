/* The functions and variables of a relocated cubin. */
#pragma once

#include "code/cubin.h"

enum symbol_space {
    SYMBOL_CODE,
    SYMBOL_GLOBAL,   /* __device__ and __managed__ */
    SYMBOL_CONSTANT, /* __constant__; the address is a global one all the same */
    SYMBOL_SHARED,   /* the address is an offset into a block's shared memory */
};

struct symbol {
    uint64_t address, size;
    const char *name; /* mangled; of an optimised callee, without its "$kernel$" */
    const struct cubin_section *section;
    uint64_t entry; /* where the source has its entry of the symbol table */
    uint32_t index; /* in that table */
    enum symbol_space space;
    bool is_kernel;
};

/* Both are sorted by address, and leave out what was never loaded. */
struct symbols {
    VECTOR(struct symbol) functions, variables;
};

struct error *symbols_read(struct cubin *cubin, struct symbols *symbols);
void symbols_release(struct symbols *symbols);

/* The innermost function that holds `address`, or NULL. */
const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address);

/* The function whose section holds `function`: for an optimised callee, its kernel. */
const struct symbol *symbols_owner_of(const struct symbols *symbols, const struct symbol *function);
