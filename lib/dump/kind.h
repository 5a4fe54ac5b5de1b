/* The kinds of section, and where each hangs in the tree. */
#pragma once

#include "base/scope.h"

/* Siblings stand in the order in which the driver writes them. */
enum kind {
    KIND_NONE,
    KIND_GLOBAL,
    KIND_MANAGED,
    KIND_DEVICES,
    KIND_CONTEXTS,
    KIND_MODULES,
    KIND_CUBIN,
    KIND_RELOCATED_CUBIN,
    KIND_GRIDS,
    KIND_PARAM,
    KIND_BANKS,
    KIND_SMS,
    KIND_BLOCKS,
    KIND_SHARED,
    KIND_WARPS,
    KIND_UNIFORM_REGISTERS,
    KIND_UNIFORM_PREDICATES,
    KIND_CONVERGENCE_BARRIERS,
    KIND_LANES,
    KIND_LOCAL,
    KIND_BACKTRACE,
    KIND_REGISTERS,
    KIND_PREDICATES,
    KIND_METADATA,
    KIND_STRINGS,
    KIND_UNKNOWN,
    KIND_COUNT
};

enum content {
    CONTENT_OTHER,
    CONTENT_MEMORY,
    CONTENT_CUBIN,
    CONTENT_TABLE, /* rows that the layout describes */
    CONTENT_WORDS, /* 32-bit values */
};

struct kind_info {
    const char *name; /* the word after ".cudbg." */
    uint32_t type;    /* sh_type */
    enum kind parent; /* the table that sh_link names */
    enum content content;
    const char *row_name; /* of a table: what section names call its rows */
};

extern const struct kind_info kinds[KIND_COUNT];

enum kind kind_of_type(uint32_t type);

/* A set of kinds. */
typedef uint32_t kind_set;
#define KIND_BIT(kind) ((kind_set)1 << (kind))
#define ALL_KINDS (KIND_BIT(KIND_COUNT) - 1)

/* The set of kinds for a kind's name, or for "memory", "cubins" or "tables". Else the empty set. */
kind_set kinds_named(const char *name);

static inline bool kind_is_region(enum kind kind)
{
    return kind == KIND_GLOBAL || kind == KIND_MANAGED;
}
