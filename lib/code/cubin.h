/* Reads the sections of a cubin inside a dump. A section is loaded only when it is needed. */
#pragma once

#include "base/alloc.h"
#include "source/elf.h"

struct cubin_section {
    const char *name;    /* "" if it is lost */
    uint64_t address;    /* 0 for data, and for code that was never loaded */
    struct extent bytes; /* in the source; empty if the cubin does not hold them */
    uint32_t name_at, type, link;
    uint8_t *contents; /* NULL until cubin_load; owned by the cubin */
};

struct cubin {
    struct source *source; /* borrowed */
    VECTOR(struct cubin_section) sections;
    uint64_t lowest_code; /* the lowest address of its loaded code */
    uint64_t *budget;     /* borrowed; the bytes that all open cubins together may still allocate */
};

/* Reads the section table of the cubin at `image`. Call cubin_release even if this fails. */
struct error *cubin_open(struct source *source, struct extent image, uint64_t *budget,
                         struct cubin *cubin);
void cubin_release(struct cubin *cubin);

/* Takes `size` from the budget, or fails with ERROR_LIMIT. */
struct error *cubin_charge(struct cubin *cubin, uint64_t size);

/* The section with this index, or NULL. */
static inline struct cubin_section *cubin_section(const struct cubin *cubin, uint64_t index)
{
    return index && index < cubin->sections.count ? &cubin->sections.items[index] : NULL;
}

/* The section called `prefix` followed by `rest`, or NULL. */
struct cubin_section *cubin_find(const struct cubin *cubin, const char *prefix, const char *rest);

/* Loads a section. The bytes last as long as the cubin, and are empty if `section` is NULL. */
struct error *cubin_load(struct cubin *cubin, struct cubin_section *section, struct bytes *bytes);

static inline struct error *cubin_load_named(struct cubin *cubin, const char *name,
                                             struct bytes *bytes)
{
    return cubin_load(cubin, cubin_find(cubin, name, ""), bytes);
}

/* The string at `offset` of a loaded string table, or NULL. */
const char *cubin_string(struct bytes table, uint64_t offset);

/* Visits each code section that was loaded on the GPU, without keeping the cubin in memory. */
typedef struct error *code_visitor(void *context, uint64_t address, struct extent bytes);
struct error *cubin_each_code(struct source *source, struct extent image, code_visitor *visit,
                              void *context);
