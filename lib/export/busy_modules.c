#include "export/busy_modules.h"

#include "dump/tree.h"

struct finder {
    const struct dump *dump;
    struct program *program;
    struct map *busy;
    struct map launched; /* by the device's row and the module's handle */
    enum kind table;
    enum field_id address; /* the field of `table` that is being followed */
};

static struct error *mark(struct finder *finder, const struct module *module)
{
    const struct tree *tree = &finder->dump->tree;
    const uint32_t devices = tree_child(tree, 0, 0, KIND_DEVICES);
    const uint32_t contexts = tree_child(tree, devices, module->device, KIND_CONTEXTS);
    const uint32_t modules = tree_child(tree, contexts, module->context_row, KIND_MODULES);
    return map_put(finder->busy, busy_module_key(modules, module->row), 0);
}

static struct error *mark_module_at(struct finder *finder, const struct place *place,
                                    uint64_t address)
{
    const struct location *location;
    TRY(program_locate(finder->program, place, address, &location));
    if (!location->module)
        return NULL;
    struct extent code;
    TRY(program_code_at(finder->program, place, address, &code));
    return map_put(finder->busy, busy_code_key(code), 0) ?: mark(finder, location->module);
}

static struct error *follow_address(void *context, struct place *place)
{
    struct finder *finder = context;
    const uint64_t address = row_get(place_row(place, finder->table), finder->address);
    if (finder->table == KIND_GRIDS)
        TRY(map_put(&finder->launched,
                    map_key(place->device.number, row_get(&place->grid, GRID_MODULE)), 0));
    if (!address)
        return NULL;
    /*
     * If a call is the last instruction of a section, the address after it is outside the caller.
     */
    if (finder->table == KIND_LANES || finder->table == KIND_BACKTRACE)
        TRY(mark_module_at(finder, place, address - 1));
    return mark_module_at(finder, place, address);
}

static void finder_release(struct finder *finder)
{
    map_release(&finder->launched);
}

struct error *busy_modules_find(struct program *program, struct map *busy)
{
    static const struct {
        enum kind table;
        enum field_id address;
    } code_addresses[] = {
        {KIND_GRIDS, GRID_ENTRY},
        {KIND_SMS, SM_ERROR_PC},
        {KIND_WARPS, WARP_ERROR_PC},
        {KIND_LANES, LANE_PC},
        {KIND_BACKTRACE, CALL_RETURN_ADDRESS},
    };
    SCOPED(finder_release) struct finder finder = {program_dump(program), program, busy};
    for (size_t i = 0; i < COUNT_OF(code_addresses); i++) {
        finder.table = code_addresses[i].table;
        finder.address = code_addresses[i].address;
        TRY(dump_walk(finder.dump, finder.table, follow_address, &finder));
    }
    size_t count;
    const struct module *modules = program_modules(finder.program, &count);
    for (size_t i = 0; i < count; i++)
        if (map_has(&finder.launched, map_key(modules[i].device, modules[i].handle)))
            TRY(mark(&finder, &modules[i]));
    return NULL;
}
