/* Recognises a module across runs, although relocation rewrites its addresses each time. */
#pragma once

#include "source/source.h"

/*
 * Hashes the cubin's size, and the sizes and names of its sections. A relocated cubin and its
 * unrelocated copy agree; so may two builds that differ only in a constant. Of bytes that are no
 * whole ELF file, what can be read counts.
 */
struct error *cubin_identity(struct source *source, struct extent cubin, struct hash128 *identity);

struct section_hash {
    const char *function; /* mangled; NULL for a section of constants or initial values */
    uint64_t address, size;
    struct hash128 hash; /* of its bytes, less the addresses that relocation fills in */
};

/* `section` lasts only for the call. */
typedef struct error *section_hash_visitor(void *context, const struct section_hash *section);

/* Visits each section of code, whether or not it was loaded, and each of data that code reads. */
struct error *cubin_hash_sections(struct source *source, struct extent cubin,
                                  section_hash_visitor *visit, void *context);
