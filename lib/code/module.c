#include "code/module.h"

#include "base/limits.h"
#include "code/dwarf/debug_info.h"
#include "code/dwarf/lines.h"
#include "code/dwarf/version.h"

/*
 * Records an error about malformed data, which only costs a part of the module, and returns any
 * other error.
 */
static struct error *do_without(struct module *module, struct error *error)
{
    if (!error_is_malformed(error))
        return error;
    if (module->unread)
        error_free(error);
    else
        module->unread = error;
    return NULL;
}

struct error *module_open(struct module *module, struct source *source, uint64_t *budget)
{
    if (module->opened)
        return NULL;
    struct error *error = cubin_open(source, module->image, budget, &module->cubin)
                              ?: symbols_read(&module->cubin, &module->symbols);
    if (error)
        module_release(module);
    TRY(do_without(module, error));
    module->opened = true;
    return NULL;
}

void module_release(struct module *module)
{
    debug_info_free(TAKE(module->debug_info));
    line_table_free(TAKE(module->lines));
    error_free(TAKE(module->unread));
    string_list_release(&module->declared_types);
    module->declared_types = (string_list){0};
    module->declared_kernel = NULL;
    symbols_release(&module->symbols);
    cubin_release(&module->cubin);
    module->opened = module->debug_read = false;
}

static struct error *read_debug_sections(struct module *module)
{
    if (!module->lines)
        TRY(do_without(module, line_table_read(&module->cubin, &module->lines)));
    const uint16_t version = module->lines ? line_table_unsupported_version(module->lines) : 0;
    if (version)
        TRY(do_without(module, dwarf_version_unsupported(version)));
    return do_without(module, debug_info_read(&module->cubin, &module->debug_info));
}

struct error *module_read_debug(struct module *module)
{
    if (module->debug_read)
        return NULL;
    /* Signatures depend on symbols, so reserve some of the budget for other modules' symbols. */
    const uint64_t reserved = min_u64(*module->cubin.budget, LIMIT_CUBIN_LOADED / 4);
    *module->cubin.budget -= reserved;
    struct error *error = read_debug_sections(module);
    *module->cubin.budget += reserved;
    module->debug_read = !error;
    return error;
}

static struct source_frame frame_at(const struct module *module, uint32_t unit, uint64_t file,
                                    uint64_t line)
{
    const char *path = line_table_file(module->lines, unit, file);
    return path && line && line <= INT32_MAX
               ? (struct source_frame){.file = path, .line = (uint32_t)line}
               : (struct source_frame){0};
}

static struct error *push_frame(frame_list *frames, struct source_frame frame, const char *function,
                                bool inlined)
{
    frame.function = function;
    frame.inlined = inlined;
    return VECTOR_PUSH(frames, frame);
}

/*
 * Optimised code records its inlined calls in the line table. Adds a frame for each, and leaves
 * `*place` at the outermost call site.
 */
static struct error *add_calls_from_lines(const struct module *module, const struct line_row *row,
                                          struct source_frame *place, frame_list *frames)
{
    for (unsigned depth = 0; row->call_distance; depth++) {
        if (depth == LIMIT_INLINE_DEPTH) {
            *place = (struct source_frame){0};
            break;
        }
        TRY(push_frame(frames, *place, row->callee, true));
        row -= row->call_distance;
        *place = frame_at(module, row->unit, row->file, row->line);
    }
    return NULL;
}

/* Code built with -G records its inlined calls in .debug_info instead. */
static struct error *add_calls_from_dwarf(const struct module *module,
                                          const struct debug_entry *scope, uint32_t unit,
                                          uint64_t address, struct source_frame *place,
                                          frame_list *frames)
{
    const struct debug_entry *call = scope ? debug_entry_inlined_at(scope, address) : NULL;
    if (!call)
        return NULL;
    TRY(add_calls_from_dwarf(module, call, unit, address, place, frames));
    const struct debug_entry *callee = debug_info_origin(module->debug_info, call);
    TRY(push_frame(frames, *place, callee->symbol ?: callee->name, true));
    *place = frame_at(module, unit, call->call_file, call->line);
    return NULL;
}

struct error *module_frames_at(struct module *module, const struct symbol *function,
                               uint64_t address, frame_list *frames)
{
    TRY(module_read_debug(module));
    const struct line_row *row = module->lines ? line_table_find(module->lines, address) : NULL;
    struct source_frame place =
        row ? frame_at(module, row->unit, row->file, row->line) : (struct source_frame){0};
    if (row && row->call_distance)
        TRY(add_calls_from_lines(module, row, &place, frames));
    else if (row && function)
        TRY(add_calls_from_dwarf(module, debug_info_function(module->debug_info, function->address),
                                 row->unit, address, &place, frames));
    return push_frame(frames, place, function ? function->name : NULL, false);
}
