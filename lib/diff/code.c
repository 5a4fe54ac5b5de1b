/* Names the functions whose instructions differ between two runs. */
#include "diff/modules.h"

#include "analysis/result/library.h"
#include "analysis/result/short_name.h"
#include "base/string_pool.h"
#include "code/demangle.h"
#include "code/identity.h"

struct function {
    const char *name; /* mangled */
    struct hash128 hash;
    uint64_t size;
    bool running; /* it is the kernel of the report, or the crash is in it */
    bool has_equal;
};

struct function_list {
    const struct side *side;
    VECTOR(struct function) functions; /* by name, then by hash */
    struct string_pool names;
};

struct changed_function {
    const struct function *sides[SIDES];
};

struct code_comparison {
    struct function_list lists[SIDES];
    VECTOR(struct changed_function) changed;
    json_t *library_rules;
};

static void code_comparison_release(struct code_comparison *code)
{
    for (size_t side = A; side < SIDES; side++) {
        free(code->lists[side].functions.items);
        string_pool_release(&code->lists[side].names);
    }
    free(code->changed.items);
    json_decref(code->library_rules);
}

static bool section_holds(const struct section_hash *section, uint64_t address)
{
    return section->address && address - section->address < section->size;
}

static struct error *add_function(void *context, const struct section_hash *section)
{
    struct function_list *list = context;
    const struct fault *fault = &list->side->fault;
    struct function function = {section->function, section->hash, section->size,
                                section_holds(section, fault->kernel->address) ||
                                    section_holds(section, fault->position.pc)};
    if (!function.name)
        return NULL;
    return string_pool_adopt(&list->names, &function.name)
               ?: VECTOR_PUSH(&list->functions, function);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    return strcmp(a->name, b->name) ?: hash128_compare(a->hash, b->hash);
}

static struct error *list_functions(const hashed_modules *modules, struct function_list *list)
{
    VECTOR_EACH (hashed, modules)
        TRY(error_ignore_malformed(cubin_hash_sections(
            list->side->dump->source, module_any_image(hashed->module), add_function, list)));
    VECTOR_SORT(&list->functions, compare_functions);
    return NULL;
}

static size_t mark_equal(struct code_comparison *code)
{
    const __auto_type a = &code->lists[A].functions;
    const __auto_type b = &code->lists[B].functions;
    size_t equal = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const int order = compare_functions(&a->items[i], &b->items[j]);
        if (!order)
            a->items[i].has_equal = b->items[j].has_equal = true;
        equal += !order;
        i += order <= 0;
        j += order >= 0;
    }
    return equal;
}

/* Several modules may have a function of one name, as Triton's variants of a kernel do. */
static struct error *pair_the_rest(struct code_comparison *code)
{
    const __auto_type a = &code->lists[A].functions;
    const __auto_type b = &code->lists[B].functions;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const int order = a->items[i].has_equal   ? -1
                          : b->items[j].has_equal ? 1
                                                  : strcmp(a->items[i].name, b->items[j].name);
        if (!order)
            TRY(VECTOR_PUSH(&code->changed,
                            (struct changed_function){{&a->items[i], &b->items[j]}}));
        i += order <= 0;
        j += order >= 0;
    }
    return NULL;
}

static bool is_running(const struct changed_function *changed)
{
    return changed->sides[A]->running || changed->sides[B]->running;
}

static int compare_changes(const void *left, const void *right)
{
    const struct changed_function *a = left, *b = right;
    return compare_u64(is_running(b), is_running(a)) ?: compare_functions(a->sides[A], b->sides[A]);
}

static struct error *report_change(struct comparison *comparison, struct code_comparison *code,
                                   const struct changed_function *changed)
{
    OWNED(free) char *name = NULL;
    if (!code->library_rules)
        TRY(library_rules_load(&code->library_rules));
    TRY(demangle(changed->sides[A]->name, &name));
    comparison->item.size = 0;
    buffer_text(&comparison->item, "code of ");
    name_append_short(&comparison->item, name, code->library_rules);
    buffer_text(&comparison->item, is_running(changed) ? " (running)" : "");
    for (size_t side = A; side < SIDES; side++)
        buffer_printf(&comparison->texts[side], "%" PRIu64 " instructions #%08" PRIx32,
                      changed->sides[side]->size / SASS_SIZE,
                      (uint32_t)changed->sides[side]->hash.low);
    return compare_texts(comparison, ASPECT_MODULES, NOISE_NONE, buffer_string(&comparison->item));
}

struct error *compare_code(struct comparison *comparison, const hashed_modules modules[SIDES],
                           size_t *equal)
{
    SCOPED(code_comparison_release)
    struct code_comparison code = {{{&comparison->sides[A]}, {&comparison->sides[B]}}};
    *equal = 0;
    if (!modules[A].count || !modules[B].count)
        return NULL;
    TRY(list_functions(&modules[A], &code.lists[A]) ?: list_functions(&modules[B], &code.lists[B]));
    *equal = mark_equal(&code);
    TRY(pair_the_rest(&code));
    VECTOR_SORT(&code.changed, compare_changes);
    VECTOR_EACH (changed, &code.changed)
        TRY(report_change(comparison, &code, changed));
    return NULL;
}
