/* The target that takes a cubin: its sections, symbols, line table and DWARF, and its trimming. */
#include "fuzz.h"

#include "analysis/locals/writes.h"
#include "base/limits.h"
#include "code/demangle.h"
#include "code/dwarf/call_frame.h"
#include "code/dwarf/location.h"
#include "code/dwarf/register_map.h"
#include "code/dwarf/types.h"
#include "code/identity.h"
#include "code/module.h"
#include "export/busy_modules.h"
#include "export/trim_cubin.h"
#include "replay/flow.h"

#define FUNCTIONS_TRIED 8
#define INSTRUCTIONS_TRIED 24
#define VARIABLES_TRIED 32
#define STEPS_TRIED 10000

static struct error *examine_address(struct module *module, struct listing *listing,
                                     const struct symbol *function, uint64_t address)
{
    SCOPED(vector_release) frame_list frames = {0};
    struct paths paths;
    if (listing)
        TRY(flow_paths(listing, function->address, address, 0, &paths));
    return module_frames_at(module, symbols_function_at(&module->symbols, address) ?: function,
                            address, &frames);
}

static struct error *examine_function(struct module *module, struct source *source,
                                      const struct symbol *function)
{
    OWNED(free) char *name = NULL;
    SCOPED(disassembly_release) struct disassembly code = {module, 90};
    struct listing *listing;
    TRY(demangle(function->name, &name) ?: disassembly_listing(&code, function->address, &listing));
    const uint64_t step = (function->size / SASS_SIZE / INSTRUCTIONS_TRIED + 1) * SASS_SIZE;
    for (uint64_t i = 0; i < INSTRUCTIONS_TRIED; i++)
        TRY(examine_address(module, listing, function, function->address + i * step));
    return NULL;
}

/* Spells the type, and some bytes as a value of it, and follows a path into it and back. */
static void examine_type(const struct debug_info *info, const struct debug_entry *type,
                         struct bytes value)
{
    SCOPED(buffer_release) struct buffer text = {0}, path = {0};
    const uint64_t size = type_size(info, type);
    struct type_place place = type_path_at(info, type, size / 2, &path);
    type_find_path(info, type, buffer_string(&path), &place);
    type_spell(info, type, &text);
    type_spell_value(info, type, (struct bytes){value.data, min_u64(value.size, size)}, &text);
}

static bool accept_writer(const void *context, uint32_t offset)
{
    return true;
}

static struct error *examine_registers(struct module *module, const struct symbol *function)
{
    SCOPED(vector_release) register_map ranges = {0};
    SCOPED(write_graph_release) struct write_graph graph = {0};
    struct call_frame frame;
    struct effects effects;
    uint64_t steps = STEPS_TRIED;
    TRY(call_frame_at(&module->cubin, function->address + function->size / 2, &frame));
    TRY(register_map_read(&module->cubin, function, &ranges));
    TRY(write_graph_build(&(struct location){function->address, module, function}, 90, &graph));
    TRY(write_graph_effects(&graph, function->size / 4, function->size / 2, &effects));
    VECTOR_EACH (range, &ranges) {
        write_graph_all_writers(&graph, range->number, range->end, accept_writer, NULL, &steps);
        write_graph_enters_only_at(&graph, range->start, range->end, range->end - 1, &steps);
    }
    return NULL;
}

static struct error *examine_variables(struct module *module, const struct symbol *function,
                                       struct bytes value)
{
    TRY(module_read_debug(module));
    const struct debug_info *info = module->debug_info;
    const struct debug_entry *scope = debug_info_function(info, function->address);
    for (uint32_t i = 1; scope && i <= min_u64(scope->descendants, VARIABLES_TRIED); i++) {
        struct variable_location location;
        examine_type(info, type_target(info, debug_info_origin(info, &scope[i])), value);
        TRY(variable_locate(&module->cubin, &scope[i], function->address + function->size / 2,
                            &location));
    }
    return examine_registers(module, function);
}

static struct error *ignore_section(void *context, const struct section_hash *section)
{
    return NULL;
}

/* Keeps the first function, as if a thread had asserted in it. */
static struct error *trim(struct source *source, const struct module *module)
{
    SCOPED(map_release) struct map busy = {0};
    SCOPED(buffer_release) struct buffer trimmed = {0};
    char text[] = "i < n";
    if (module->symbols.functions.count)
        TRY(map_put(&busy, busy_code_key(module->symbols.functions.items->section->bytes), 0));
    const struct trim_request request = {true, &busy, &(struct assertion){.expression = text},
                                         module->image};
    return cubin_trim(source, module->image, &request, &trimmed, NULL);
}

struct error *fuzz_cubin(struct bytes input)
{
    OWNED(source_close) struct source *source = NULL;
    uint64_t budget = LIMIT_CUBIN_LOADED;
    SCOPED(module_release) struct module module = {.image = {0, input.size}};
    TRY(source_from_memory(input, &source));
    error_free(cubin_identity(source, module.image, &(struct hash128){0}));
    error_free(cubin_hash_sections(source, module.image, ignore_section, NULL));
    TRY(module_open(&module, source, &budget));
    error_free(trim(source, &module));
    for (size_t i = 0; i < min_u64(module.symbols.functions.count, FUNCTIONS_TRIED); i++) {
        error_free(examine_function(&module, source, &module.symbols.functions.items[i]));
        error_free(examine_variables(&module, &module.symbols.functions.items[i], input));
    }
    return NULL;
}
