#include "code/program.h"

#include "code/demangle.h"

/* The memory that cached locations, names and code ranges may take, besides the cubins' tables. */
#define CACHE_BUDGET MIB(64)

struct code_range {
    uint64_t address;
    struct extent bytes;
    struct module *module;
};

/* The loaded code of some modules, by address. */
struct code_map {
    bool built;
    VECTOR(struct code_range) ranges;
};

struct program {
    const struct dump *dump;
    VECTOR(struct module) modules;
    struct map by_handle;    /* maps device, context and handle to the module */
    struct code_map *code;   /* one for each module, then one for all modules */
    uint64_t budget, cached; /* bytes left for cubins; bytes taken by the caches */

    VECTOR(struct location *) locations;
    struct map by_address; /* maps address and grid to the location */
    string_list names;
    struct map by_symbol; /* maps the address of a mangled name to its index in `names` */
    struct variable_index *variables;
    bool unread_noted;
};

static struct hash128 handle_key(uint32_t device, uint64_t context, uint64_t handle)
{
    return hash128_chain_number(map_key(context, handle), device);
}

static struct error *add_module(void *context, struct place *place)
{
    struct program *program = context;
    struct section image, plain;
    TRY(row_child(program->dump, &place->module, KIND_RELOCATED_CUBIN, &image));
    TRY(row_child(program->dump, &place->module, KIND_CUBIN, &plain));
    if (!image.index && !plain.index)
        return NULL;
    if (program->modules.count == LIMIT_MODULES)
        return error_new(ERROR_LIMIT, "has more than the limit of %d modules", LIMIT_MODULES);
    const struct module module = {
        .device = place->device.number,
        .context_row = place->context.number,
        .row = place->module.number,
        .context = row_get(&place->context, CONTEXT_ID),
        .handle = row_get(&place->module, MODULE_ID),
        .image = image.bytes,
        .plain_image = plain.bytes,
    };
    TRY(map_put(&program->by_handle, handle_key(module.device, module.context, module.handle),
                program->modules.count));
    return VECTOR_PUSH(&program->modules, module);
}

struct error *program_open(const struct dump *dump, struct program **program)
{
    OWNED(program_close) struct program *opened = NULL;
    TRY(ALLOC(&opened, 1));
    opened->dump = dump;
    opened->budget = LIMIT_CUBIN_LOADED;
    TRY(dump_walk(dump, KIND_MODULES, add_module, opened));
    TRY(ALLOC(&opened->code, opened->modules.count + 1));
    *program = TAKE(opened);
    return NULL;
}

static void location_free(struct location *location)
{
    free(location->frames.items);
    free(location);
}
DEFINE_OWNED(location_free, struct location)

void program_close(struct program *program)
{
    if (!program)
        return;
    for (size_t i = 0; program->code && i <= program->modules.count; i++)
        free(program->code[i].ranges.items);
    free(program->code);
    VECTOR_EACH (module, &program->modules)
        module_release(module);
    free(program->modules.items);
    VECTOR_EACH (location, &program->locations)
        location_free(*location);
    free(program->locations.items);
    string_list_release(&program->names);
    map_release(&program->by_handle);
    map_release(&program->by_address);
    map_release(&program->by_symbol);
    variable_index_free(program->variables);
    free(program);
}

struct module *program_modules(const struct program *program, size_t *count)
{
    *count = program->modules.count;
    return program->modules.items;
}

const struct dump *program_dump(const struct program *program)
{
    return program->dump;
}

struct variable_index **program_variable_index(struct program *program)
{
    return &program->variables;
}

static struct error *charge(struct program *program, uint64_t size)
{
    program->cached += size;
    return program->cached <= CACHE_BUDGET
               ? NULL
               : error_new(ERROR_LIMIT, "its threads stand at more addresses than can be held");
}

/* Says once for the whole dump that a module lacks a part, and why. */
static struct error *note_unread(struct program *program, const struct module *module,
                                 const struct error *cause)
{
    if (!cause || program->unread_noted)
        return NULL;
    OWNED(free) char *note = NULL;
    TRY(string_format(&note, "module 0x%016" PRIx64 " gives fewer names, lines or types: %s",
                      module->handle, cause->message));
    dump_note(program->dump, note);
    program->unread_noted = true;
    return NULL;
}

struct mapping {
    struct program *program;
    struct code_map *map;
    struct module *module;
};

static struct error *add_range(void *context, uint64_t address, struct extent bytes)
{
    const struct mapping *mapping = context;
    TRY(charge(mapping->program, 2 * sizeof(struct code_range)));
    return VECTOR_PUSH(&mapping->map->ranges, (struct code_range){address, bytes, mapping->module});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return compare_u64(a->address, b->address) ?: compare_u64(b->bytes.offset, a->bytes.offset);
}

/*
 * Builds the code map of module `index` on first use. The index after the last means all modules.
 */
static struct error *map_code(struct program *program, size_t index, struct code_map **built)
{
    struct code_map *map = *built = &program->code[index];
    if (map->built)
        return NULL;
    const bool all = index == program->modules.count;
    map->ranges.count = 0;
    for (size_t i = all ? 0 : index; i < (all ? index : index + 1); i++) {
        struct mapping mapping = {program, map, &program->modules.items[i]};
        TRY(error_ignore_malformed(
            cubin_each_code(program->dump->source, mapping.module->image, add_range, &mapping)));
    }
    VECTOR_SORT(&map->ranges, compare_ranges);
    map->built = true;
    return NULL;
}

/*
 * Other devices and contexts may have code at the same address, so up to this many ranges are
 * searched.
 */
#define MOST_OVERLAPS 256

static const struct code_range *find_range(const struct code_map *map, const struct place *place,
                                           uint64_t address)
{
    const struct code_range *found = NULL;
    const size_t rank = VECTOR_RANK(&map->ranges, address, address);
    for (size_t back = 1; back <= min_u64(rank, MOST_OVERLAPS); back++) {
        const struct code_range *range = &map->ranges.items[rank - back];
        if (address - range->address >= range->bytes.size ||
            (row_exists(&place->device) && range->module->device != place->device.number))
            continue;
        if (range->module->context == row_get(&place->grid, GRID_CONTEXT))
            return range;
        found = found ?: range;
    }
    return found;
}

/* The index of the grid's module, or the number of modules if it is not found. */
static size_t module_of_grid(const struct program *program, const struct place *place)
{
    const struct hash128 key = handle_key(place->device.number, row_get(&place->grid, GRID_CONTEXT),
                                          row_get(&place->grid, GRID_MODULE));
    size_t index;
    return map_get(&program->by_handle, key, &index) ? index : program->modules.count;
}

static struct error *find_code(struct program *program, const struct place *place, uint64_t address,
                               const struct code_range **range)
{
    struct code_map *map;
    TRY(map_code(program, module_of_grid(program, place), &map));
    *range = find_range(map, place, address);
    if (!*range) {
        TRY(map_code(program, program->modules.count, &map));
        *range = find_range(map, place, address);
    }
    return NULL;
}

struct error *program_code_at(struct program *program, const struct place *place, uint64_t address,
                              struct extent *bytes)
{
    const struct code_range *range;
    TRY(find_code(program, place, address, &range));
    const uint64_t skipped = range ? address - range->address : 0;
    *bytes = range ? (struct extent){range->bytes.offset + skipped, range->bytes.size - skipped}
                   : (struct extent){0};
    return NULL;
}

/* Replaces `*name`, which must point into a module, with its cached demangled form. */
static struct error *demangle_in_place(struct program *program, const char **name)
{
    const struct hash128 key = map_key((uintptr_t)*name, 0);
    size_t index = program->names.count;
    if (!map_get(&program->by_symbol, key, &index)) {
        OWNED(free) char *plain = NULL;
        TRY(demangle(*name, &plain));
        TRY(charge(program, strlen(plain) + 128));
        TRY(string_list_add(&program->names, plain));
        TRY(map_put(&program->by_symbol, key, index));
    }
    *name = program->names.items[index];
    return NULL;
}

static struct error *describe(struct program *program, const struct place *place,
                              struct location *location)
{
    const struct code_range *range;
    TRY(find_code(program, place, location->address, &range));
    if (!range)
        return VECTOR_PUSH(&location->frames, (struct source_frame){0});
    struct module *module = location->module = range->module;
    TRY(module_open(module, program->dump->source, &program->budget));
    location->function = symbols_function_at(&module->symbols, location->address);
    TRY(module_frames_at(module, location->function, location->address, &location->frames));
    TRY(note_unread(program, module, module->unread));
    VECTOR_EACH (frame, &location->frames)
        if (frame->function)
            TRY(demangle_in_place(program, &frame->function));
    return NULL;
}

struct error *program_locate(struct program *program, const struct place *place, uint64_t address,
                             const struct location **location)
{
    const uint64_t scope = row_exists(&place->grid)
                               ? (uint64_t)place->grid.table << 32 | place->grid.number
                               : place->device.number;
    const struct hash128 key = map_key(address, scope);
    size_t index = program->locations.count;
    if (!map_get(&program->by_address, key, &index)) {
        OWNED(location_free) struct location *fresh = NULL;
        TRY(ALLOC(&fresh, 1));
        fresh->address = address;
        TRY(describe(program, place, fresh));
        TRY(charge(program, fresh->frames.capacity * sizeof(struct source_frame) + 192));
        TRY(VECTOR_RESERVE(&program->locations, index + 1));
        TRY(map_put(&program->by_address, key, index));
        program->locations.items[program->locations.count++] = TAKE(fresh);
    }
    *location = program->locations.items[index];
    return NULL;
}

struct error *program_locate_kernel(struct program *program, const struct place *place,
                                    const struct location **location)
{
    static struct source_frame unknown_frame;
    static const struct location unknown = {.frames = {&unknown_frame, 1, 1}};
    *location = &unknown;
    return row_has(&place->grid, GRID_ENTRY)
               ? program_locate(program, place, row_get(&place->grid, GRID_ENTRY), location)
               : NULL;
}
