/* Searches the symbols of all modules. */
#include "code/demangle.h"
#include "code/program.h"

struct variable_index {
    VECTOR(struct variable) variables; /* by address */
    string_list names;
    uint64_t size;
};

static struct error *visit_module(const struct program *program, const struct module *module,
                                  bool functions, symbol_visitor *visit, void *context)
{
    /* A copy with a budget of its own, so that nothing stays in memory. */
    uint64_t budget = LIMIT_CUBIN_LOADED;
    SCOPED(module_release) struct module copy = {.image = module->image};
    TRY(module_open(&copy, program_dump(program)->source, &budget));
    VECTOR_EACH (symbol, &copy.symbols.variables)
        TRY(visit(context, module, symbol));
    if (functions)
        VECTOR_EACH (symbol, &copy.symbols.functions)
            TRY(visit(context, module, symbol));
    return NULL;
}

static struct error *visit_modules(const struct program *program, bool functions,
                                   symbol_visitor *visit, void *context)
{
    size_t count;
    const struct module *modules = program_modules(program, &count);
    for (size_t i = 0; i < count; i++)
        TRY(visit_module(program, &modules[i], functions, visit, context));
    return NULL;
}

struct error *program_each_variable(struct program *program, symbol_visitor *visit, void *context)
{
    return visit_modules(program, false, visit, context);
}

struct name_search {
    const char *name;
    symbol_visitor *visit;
    void *context;
};

/* "step(float*)::tile", a variable within a function, also answers to "step::tile" and "tile". */
static bool is_short_for(const char *name, const char *plain)
{
    const char *close = strrchr(plain, ')');
    const char *own = close ? text_after(close, ")::") : NULL;
    if (!own)
        return false;
    const size_t scope = strcspn(plain, "(");
    return strcmp(name, own) == 0 ||
           (strncmp(name, plain, scope) == 0 && strcmp(name + scope, close + 1) == 0);
}

static struct error *match_name(void *context, const struct module *module,
                                const struct symbol *symbol)
{
    const struct name_search *search = context;
    OWNED(free) char *plain = NULL;
    TRY(demangle(symbol->name, &plain));
    return strcmp(plain, search->name) == 0 || strcmp(symbol->name, search->name) == 0 ||
                   is_short_for(search->name, plain)
               ? search->visit(search->context, module, symbol)
               : NULL;
}

struct error *program_each_named(struct program *program, const char *name, symbol_visitor *visit,
                                 void *context)
{
    return visit_modules(program, true, match_name, &(struct name_search){name, visit, context});
}

static struct error *index_variable(void *context, const struct module *module,
                                    const struct symbol *symbol)
{
    (void)module;
    struct variable_index *index = context;
    if (symbol->space == SYMBOL_SHARED)
        return NULL;
    OWNED(free) char *plain = NULL;
    TRY(demangle(symbol->name, &plain));
    index->size += strlen(plain) + 128;
    if (index->size > LIMIT_VARIABLE_NAMES)
        return error_new(ERROR_LIMIT,
                         "the names of its variables are past the limit of %" PRIu64 " MiB",
                         LIMIT_VARIABLE_NAMES / MIB(1));
    TRY(string_list_add(&index->names, plain));
    return VECTOR_PUSH(&index->variables,
                       (struct variable){symbol->address, symbol->size,
                                         index->names.items[index->names.count - 1]});
}

static int compare_variables(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;
    return compare_u64(a->address, b->address) ?: compare_u64(a->size, b->size)
                                                      ?: strcmp(a->name, b->name);
}

void variable_index_free(struct variable_index *index)
{
    if (!index)
        return;
    free(index->variables.items);
    string_list_release(&index->names);
    free(index);
}
DEFINE_OWNED(variable_index_free, struct variable_index)

static struct error *index_variables(struct program *program, struct variable_index **built)
{
    OWNED(variable_index_free) struct variable_index *index = NULL;
    TRY(ALLOC(&index, 1));
    TRY(program_each_variable(program, index_variable, index));
    VECTOR_SORT(&index->variables, compare_variables);
    *built = TAKE(index);
    return NULL;
}

struct error *program_variable_at(struct program *program, uint64_t address,
                                  const struct variable **variable)
{
    struct variable_index **index = program_variable_index(program);
    if (!*index)
        TRY(index_variables(program, index));
    const size_t rank = VECTOR_RANK(&(*index)->variables, address, address);
    const struct variable *nearest = rank ? &(*index)->variables.items[rank - 1] : NULL;
    *variable = nearest && address - nearest->address < nearest->size ? nearest : NULL;
    return NULL;
}
