/* What the driver says of the dump as a whole. */
#pragma once

#include "dump/row.h"

/* What a dump can be written without. The driver has the low bits in the metadata's flags. */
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

/* cudcore-strip puts in the ELF header's flags, with this bit, what the metadata cannot hold. */
#define OMISSIONS_IN_HEADER (UINT32_C(1) << 31)

struct omission_name {
    enum omission bit;
    const char *name;
};

extern const struct omission_name omission_names[10];

/* The metadata's row, or none: drivers before r565 write none. */
struct error *metadata_read(const struct dump *dump, struct row *row);

/* Those that cudcore-strip put in the ELF header, with OMISSIONS_IN_HEADER; else 0. */
struct error *dump_omissions_in_header(const struct dump *dump, uint32_t *omitted);

/* What the dump was written without. With no metadata, that is judged by what it holds. */
struct error *dump_omissions(const struct dump *dump, uint32_t *omitted);
