/* One module of a dump. Each part is read on first use, and one that cannot be is left empty. */
#pragma once

#include "code/symbols.h"

struct module {
    uint32_t device, context_row, row; /* rows, not ids */
    uint64_t context, handle;
    struct extent image;       /* the relocated cubin; may be empty */
    struct extent plain_image; /* the cubin as it was built; light dumps have none */

    bool opened, debug_read;
    struct cubin cubin;
    struct symbols symbols;
    struct line_table *lines;
    struct debug_info *debug_info;
    const struct symbol *declared_kernel; /* the last that declaration_read was asked about */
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
 * Appends the calls that were inlined at `address`, innermost first, and then the real function
 * with its name still mangled, as are theirs. The strings last as long as the module.
 */
struct error *module_frames_at(struct module *module, const struct symbol *function,
                               uint64_t address, frame_list *frames);
