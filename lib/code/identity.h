/* Recognises a module across runs, although relocation rewrites its addresses each time. */
#pragma once

#include "source/source.h"

/*
 * Hashes the cubin's size, and the sizes and names of its sections. A relocated cubin and its
 * unrelocated copy have the same hash, and so may two builds that differ only in a constant. If the
 * bytes are not a whole ELF file, the parts that can be read are hashed.
 */
struct error *cubin_identity(struct source *source, struct extent cubin, struct hash128 *identity);

struct section_hash {
    const char *function; /* mangled; NULL for a section of constants or initial values */
    uint64_t address, size;
    struct hash128 hash; /* of its bytes, less the addresses that relocation fills in */
};

/* `section` lasts only for the call. */
typedef struct error *section_hash_visitor(void *context, const struct section_hash *section);

/*
 * Hashes and visits each section of code, loaded or not, and each section of constants or initial
 * values.
 */
struct error *cubin_hash_sections(struct source *source, struct extent cubin,
                                  section_hash_visitor *visit, void *context);
