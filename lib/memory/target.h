/* Resolves a locator to an address in one of the GPU's address spaces, and describes addresses. */
#pragma once

#include "base/element.h"
#include "memory/locator.h"
#include "state/thread.h"

struct target {
    enum address_space space; /* code, managed memory and banks have global addresses */
    uint64_t address;
    uint64_t size; /* from here to the end of the symbol or bank that was named, else 0 */
    bool in_bank;  /* reads stop at the end of the bank */
    const struct element_type *type; /* of what a parameter leads to; NULL if unknown */
};

/* Fails with ERROR_ABSENT if the dump lacks what the locator starts from. */
struct error *target_resolve(struct thread_view *view, const struct locator *locator,
                             struct target *target);

/* What contains an address. Each member is NULL or empty if nothing of its kind does. */
struct address_facts {
    struct target target;
    const char *space; /* "global", "managed", "code", "shared" or "local" */
    const struct region *region;
    const struct variable *variable;
    const struct location *code; /* NULL outside a known function */
    struct row bank;
    /* The parameter that points into the region, closest at or below the address. */
    const struct param *param;
    uint64_t param_offset;
};

struct error *target_describe(struct thread_view *view, const struct target *target,
                              struct address_facts *facts);
