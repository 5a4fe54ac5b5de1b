/*
 * One CUDA module of a dump: its cubin, symbols, line table and DWARF. Each part is read on first
 * use. A part that cannot be read is left empty.
 */
#pragma once

#include "code/symbols.h"

struct module {
    uint32_t device, context_row, row; /* row numbers in the dump's tables, not IDs */
    uint64_t context, handle;
    struct extent image;       /* the relocated cubin; may be empty */
    struct extent plain_image; /* the cubin as it was built; light dumps have none */

    bool opened, debug_read;
    struct cubin cubin;
    struct symbols symbols;
    struct line_table *lines;
    struct debug_info *debug_info;
    const struct symbol *declared_kernel; /* the kernel that `declared_types` is cached for */
    string_list declared_types;
    struct error *unread; /* why a part was left empty, for the first such part */
};

/* Fills in `cubin` and `symbols`. */
struct error *module_open(struct module *module, struct source *source, uint64_t *budget);
void module_release(struct module *module);

/* Fills in `lines` and `debug_info` of an opened module; either may stay NULL. */
struct error *module_read_debug(struct module *module);

/* One level of a call stack, real or inlined. */
struct source_frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    bool inlined;
};

typedef VECTOR(struct source_frame) frame_list;

/*
 * Appends a frame for each call that was inlined at `address`, innermost first, and then a frame
 * for the real function. All names are still mangled. The strings last as long as the module.
 */
struct error *module_frames_at(struct module *module, const struct symbol *function,
                               uint64_t address, frame_list *frames);
