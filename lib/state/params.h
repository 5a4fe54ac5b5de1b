/* The arguments of a kernel launch: their layout, names, types and values. */
#pragma once

#include "code/c_type.h"
#include "code/program.h"

struct param {
    uint32_t ordinal, offset, size;
    char *name;             /* NULL without DWARF */
    char *type;             /* from DWARF, the kernel's symbol or its PTX; NULL if none states it */
    struct scalar scalar;   /* if it is known to be a number or a pointer */
    bool has_dwarf;         /* if so, `value` is formatted by type, not as hexadecimal words */
    struct bytes bytes;     /* empty if the dump lacks them */
    char *value;            /* as text; NULL if the dump lacks the bytes */
    const uint8_t *removed; /* a flag for each byte that cudcore-strip made zero; NULL for none */
};

struct params {
    bool known;                /* false if the dump does not say what parameters the kernel has */
    VECTOR(struct param) list; /* by ordinal */
    struct buffer block;       /* the grid's param section */
    struct buffer removed;     /* which bytes of `block` were removed; see dump_load_held */
};

/* Reads the arguments of `place->grid`. */
struct error *params_read(struct program *program, const struct place *place,
                          struct params *params);
void params_release(struct params *params);

/* Whether every parameter has its value, unless cudcore-strip removed it. */
bool params_are_whole(const struct params *params);

/* Loads only the raw parameter block. Bytes that cudcore-strip removed are zero. */
struct error *params_load_block(const struct place *place, struct buffer *block);

/* Whether the dump has `size` bytes at `offset` of the whole block, or of one parameter. */
static inline bool params_hold(const struct params *params, uint64_t offset, size_t size)
{
    return range_fits(offset, size, params->block.size) &&
           !(params->removed.size && memchr(params->removed.data + offset, true, size));
}

static inline bool param_holds(const struct param *param, uint64_t offset, size_t size)
{
    return range_fits(offset, size, param->bytes.size) &&
           !(param->removed && memchr(param->removed + offset, true, size));
}

/* Finds a parameter by name or, if `name` is NULL, by ordinal. Returns NULL if there is none. */
const struct param *params_find(const struct params *params, const char *name, uint64_t ordinal);

/* A parameter's value, if it has the size of a pointer. */
static inline bool param_pointer(const struct param *param, uint64_t *address)
{
    const bool held = param->bytes.size == sizeof *address && !param->removed;
    if (held)
        *address = load_u64(param->bytes.data);
    return held;
}

/*
 * Finds the parameter that points into `region` closest at or below `address`, and sets `*offset`
 * to the distance. Returns NULL if there is none.
 */
const struct param *param_leading_to(const struct params *params, const struct region *region,
                                     uint64_t address, uint64_t *offset);
