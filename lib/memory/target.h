/* From a locator to an address in one of the GPU's address spaces. */
#pragma once

#include "buffers/element.h"
#include "memory/locator.h"
#include "state/thread.h"

struct target {
    enum address_space space; /* code, managed memory and banks have global addresses */
    uint64_t address;
    uint64_t size; /* from here to the end of the symbol or bank that was named, else 0 */
    bool in_bank;  /* reads end with the bank */
    const struct element_type *type; /* of what a parameter leads to; NULL if unknown */
};

/* Fails with ERROR_ABSENT if the dump lacks what the locator starts from. */
struct error *target_resolve(struct thread_view *view, const struct locator *locator,
                             struct target *target);

/* What is known of an address. Each offset counts from the start of the thing before it. */
struct address_facts {
    struct target target;
    const char *space; /* "global", "managed", "code", "shared" or "local" */
    const struct region *region;
    const struct variable *variable;
    const struct location *code; /* NULL outside a known function */
    struct row bank;
    const struct param *param; /* the nearest that points into the region, at or below here */
    uint64_t param_offset;
};

struct error *target_describe(struct thread_view *view, const struct target *target,
                              struct address_facts *facts);
