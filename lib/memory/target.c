#include "memory/target.h"

#include "state/param_path.h"

#define MATCHES_LISTED 4

struct symbol_search {
    uint64_t preferred_module;
    struct target target;
    bool preferred;
    size_t matches;
    struct buffer addresses;
};

static struct error *advance(struct target *target, uint64_t offset)
{
    target->size -= min_u64(target->size, offset);
    return __builtin_add_overflow(target->address, offset, &target->address)
               ? error_new(ERROR_USAGE, "the offset reaches past the end of the address space")
               : NULL;
}

/* A name that several modules define means the running kernel's. */
static struct error *consider_symbol(void *context, const struct module *module,
                                     const struct symbol *symbol)
{
    struct symbol_search *search = context;
    const bool preferred = module->handle == search->preferred_module;
    if (preferred && !search->preferred)
        search->matches = search->addresses.size = 0;
    else if (preferred != search->preferred ||
             (search->matches && symbol->address == search->target.address))
        return NULL;
    search->preferred = preferred;
    search->target = (struct target){symbol->space == SYMBOL_SHARED ? SPACE_SHARED : SPACE_GLOBAL,
                                     symbol->address, symbol->size, false};
    if (search->matches++ < MATCHES_LISTED)
        buffer_printf(&search->addresses, " %s0x%" PRIx64,
                      symbol->space == SYMBOL_SHARED ? "shared:" : "", symbol->address);
    return NULL;
}

static void symbol_search_release(struct symbol_search *search)
{
    buffer_release(&search->addresses);
}

static struct error *resolve_symbol(struct thread_view *view, const char *name,
                                    struct target *target)
{
    SCOPED(symbol_search_release)
    struct symbol_search search = {.preferred_module = row_get(&view->place.grid, GRID_MODULE)};
    TRY(program_each_named(view->program, name, consider_symbol, &search));
    const char *addresses = buffer_string(&search.addresses);
    TRY(buffer_check(&search.addresses));
    if (!search.matches)
        return error_new(ERROR_USAGE, "no module has a variable or loaded function called '%s'",
                         name);
    if (search.matches > 1)
        return error_new(ERROR_USAGE, "%zu symbols are called '%s'; give one's address:%s%s",
                         search.matches, name, addresses,
                         search.matches > MATCHES_LISTED ? " and so on" : "");
    *target = search.target;
    return NULL;
}

static struct error *require_grid(const struct thread_view *view, const char *wanted)
{
    return row_exists(&view->place.grid)
               ? NULL
               : error_new(ERROR_ABSENT, "%s were not captured: the dump holds no running kernel",
                           wanted);
}

static struct error *resolve_inside(const struct param *param, uint64_t position,
                                    struct target *target)
{
    if (!range_fits(position, sizeof target->address, param->bytes.size))
        return error_new(ERROR_USAGE,
                         "parameter %" PRIu32 " has %" PRIu32
                         " byte%s, so no pointer starts at %" PRIu64,
                         param->ordinal, param->size, plural(param->size), position);
    if (!param_holds(param, position, sizeof target->address))
        return error_new(ERROR_ABSENT, "that pointer was not captured: cudcore-strip removed it");
    target->address = load_u64(param->bytes.data + position);
    return NULL;
}

static struct error *resolve_param(const struct thread_view *view, const struct locator *locator,
                                   struct target *target)
{
    const struct params *params = &view->params;
    TRY(require_grid(view, "parameters"));
    const struct param *param = params_find(params, locator->name, locator->number);
    if (!params->known || (param && !param->bytes.size))
        return error_new(ERROR_ABSENT, "the kernel's parameters were not captured");
    if (!param)
        return error_new(ERROR_USAGE, "no such parameter: the kernel has %zu, counted from 0%s",
                         params->list.count, locator->name ? "; names need a -G build" : "");
    if (locator->inside)
        return resolve_inside(param, locator->position, target);
    if (!locator->path && param->size != sizeof target->address)
        return error_new(
            ERROR_USAGE,
            "parameter %" PRIu32 " is no pointer: it has %" PRIu32 " byte%s, and the value %s%s",
            param->ordinal, param->size, plural(param->size), param->value,
            param->size > sizeof(uint64_t) ? "; param:N@BYTE follows a pointer within it" : "");
    struct param_place place;
    TRY(param_path_follow(view, param, locator->path ?: "", locator->element_size, &place));
    target->address = place.address;
    if (place.scalar.name && locator->offset % place.scalar.size == 0)
        target->type = element_type_named(place.scalar.name);
    return NULL;
}

static struct error *resolve_bank(const struct thread_view *view, const struct locator *locator,
                                  struct target *target)
{
    struct table banks;
    struct row bank;
    TRY(require_grid(view, "constant banks"));
    TRY(table_open(view->dump, &view->place.grid, KIND_BANKS, &banks));
    TRY(table_find(&banks, BANK_ID, locator->number, &bank));
    if (!row_exists(&bank))
        return error_new(ERROR_ABSENT, "constant bank %" PRIu64 " was not captured: %s",
                         locator->number,
                         banks.rows ? "the kernel has no such bank" : "the dump lists no banks");
    *target = (struct target){SPACE_GLOBAL, row_get(&bank, BANK_ADDRESS), row_get(&bank, BANK_SIZE),
                              true};
    return NULL;
}

struct error *target_resolve(struct thread_view *view, const struct locator *locator,
                             struct target *target)
{
    *target = (struct target){.space = SPACE_GLOBAL};
    if (locator->kind == LOCATOR_SYMBOL)
        TRY(resolve_symbol(view, locator->name, target));
    else if (locator->kind == LOCATOR_PARAM)
        TRY(resolve_param(view, locator, target));
    else if (locator->kind == LOCATOR_BANK)
        TRY(resolve_bank(view, locator, target));
    else if (locator->kind != LOCATOR_ADDRESS)
        target->space = locator->kind == LOCATOR_SHARED ? SPACE_SHARED : SPACE_LOCAL;
    TRY(advance(target, locator->offset));
    if (target->space == SPACE_GLOBAL && !dump_region_at(view->dump, target->address))
        target->space = windows_resolve(view->windows, &target->address);
    return NULL;
}

static struct error *consider_bank(void *context, struct place *place)
{
    struct address_facts *where = context;
    if (!row_exists(&where->bank) && where->target.address - row_get(&place->bank, BANK_ADDRESS) <
                                         row_get(&place->bank, BANK_SIZE))
        where->bank = place->bank;
    return NULL;
}

struct code_search {
    struct program *program;
    struct address_facts *where;
};

static struct error *consider_device(void *context, struct place *place)
{
    const struct code_search *search = context;
    const struct location *location;
    TRY(program_locate(search->program, place, search->where->target.address, &location));
    if (location->module)
        search->where->space = "code";
    if (location->function && !search->where->code)
        search->where->code = location;
    return NULL;
}

struct error *target_describe(struct thread_view *view, const struct target *target,
                              struct address_facts *where)
{
    const struct dump *dump = view->dump;
    *where = (struct address_facts){.target = *target, .space = address_space_name(target->space)};
    if (target->space != SPACE_GLOBAL)
        return NULL;
    where->region = dump_region_at(dump, target->address);
    if (where->region) {
        where->space = kinds[where->region->kind].name;
        where->param =
            param_leading_to(&view->params, where->region, target->address, &where->param_offset);
    } else {
        struct code_search search = {view->program, where};
        /* The thread's own GPU comes first. */
        TRY(consider_device(&search, &view->place));
        TRY(dump_walk(dump, KIND_DEVICES, consider_device, &search));
    }
    TRY(program_variable_at(view->program, target->address, &where->variable));
    return dump_walk(dump, KIND_BANKS, consider_bank, where);
}
