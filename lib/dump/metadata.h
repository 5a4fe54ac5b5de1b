/* What the driver says of the dump as a whole. */
#pragma once

#include "dump/row.h"

/* The contents that a dump may omit. The low bits match the flags in the driver's metadata. */
enum omission {
    OMIT_CUBINS = 1 << 0,
    OMIT_GLOBAL = 1 << 1,
    OMIT_SHARED = 1 << 2,
    OMIT_LOCAL = 1 << 3,
    OMIT_BANKS = 1 << 5,
    OMIT_IDLE_CODE = 1 << 26,
    OMIT_PTX = 1 << 27,
    OMIT_UNREAD_PARAMS = 1 << 28,
    OMIT_REGISTERS = 1 << 29,
    OMIT_IDLE_MODULES = 1 << 30, /* in those flags, drivers mean something else by this bit */
};

#define DRIVER_OMISSIONS (OMIT_CUBINS | OMIT_GLOBAL | OMIT_SHARED | OMIT_LOCAL | OMIT_BANKS)

/*
 * cudcore-strip records the omissions that the metadata cannot hold in the ELF header's flags, and
 * sets this bit there.
 */
#define OMISSIONS_IN_HEADER (UINT32_C(1) << 31)

struct omission_name {
    enum omission bit;
    const char *name;
};

extern const struct omission_name omission_names[10];

/* The metadata's row, or none: drivers before r565 write none. */
struct error *metadata_read(const struct dump *dump, struct row *row);

/* Gives the omissions in the ELF header, including OMISSIONS_IN_HEADER, or 0 if it has none. */
struct error *dump_omissions_in_header(const struct dump *dump, uint32_t *omitted);

/* Gives the set of omissions. Without metadata, they are inferred from what the dump holds. */
struct error *dump_omissions(const struct dump *dump, uint32_t *omitted);
