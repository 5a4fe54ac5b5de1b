/*
 * Looks up functions, source lines and variables in the modules of a dump. Each module is read only
 * when it is needed.
 */
#pragma once

#include "code/module.h"
#include "dump/walk.h"

/* A program is not thread-safe. It owns all that it returns, until program_close. */
struct program;

struct error *program_open(const struct dump *dump, struct program **program);
void program_close(struct program *program);
DEFINE_OWNED(program_close, struct program)

const struct dump *program_dump(const struct program *program);

/* The modules that have a cubin, in the dump's order, not yet opened. */
struct module *program_modules(const struct program *program, size_t *count);

/* What is known of an address of code. */
struct location {
    uint64_t address;
    struct module *module;         /* NULL if no module holds it */
    const struct symbol *function; /* the real function, not an inlined one; NULL if unknown */
    frame_list frames;             /* innermost first; never empty; ends with the real function */
};

static inline const struct source_frame *location_real_frame(const struct location *location)
{
    return &location->frames.items[location->frames.count - 1];
}

/* The offset of `pc` in the location's real function, or `pc` itself if the function is unknown. */
static inline uint64_t location_offset(const struct location *location, uint64_t pc)
{
    return pc - (location->function ? location->function->address : 0);
}

/*
 * Describes the code at `address`. It searches the modules of the place's device, beginning with
 * the module of the place's grid, if there is a grid. Results are cached.
 */
struct error *program_locate(struct program *program, const struct place *place, uint64_t address,
                             const struct location **location);

/* Like program_locate, for the entry point of `place->grid`. */
struct error *program_locate_kernel(struct program *program, const struct place *place,
                                    const struct location **location);

/*
 * Where the code from `address` to the end of its section lies in the dump's source; empty if no
 * module holds it. With a zeroed place, any device will do.
 */
struct error *program_code_at(struct program *program, const struct place *place, uint64_t address,
                              struct extent *bytes);

/* `symbol` lasts only for the call. */
typedef struct error *symbol_visitor(void *context, const struct module *module,
                                     const struct symbol *symbol);

/* Visits the variables of every module. This reads all symbol tables, and keeps none. */
struct error *program_each_variable(struct program *program, symbol_visitor *visit, void *context);

/* Visits each variable and loaded function whose mangled or demangled name is `name`. */
struct error *program_each_named(struct program *program, const char *name, symbol_visitor *visit,
                                 void *context);

struct variable {
    uint64_t address, size;
    const char *name; /* demangled */
};

/*
 * Finds the global or constant variable that holds `address`, or NULL. The first call builds an
 * index of all variables.
 */
struct error *program_variable_at(struct program *program, uint64_t address,
                                  const struct variable **variable);

/* Where program_variable_at keeps its index. */
struct variable_index;
struct variable_index **program_variable_index(struct program *program);
void variable_index_free(struct variable_index *index);
