/* Compares the modules of two runs as multisets, because their order depends on their handles. */
#include "diff/modules.h"

#include "code/demangle.h"
#include "code/identity.h"
#include "dump/metadata.h"

/* With these, cudcore-strip has rewritten the cubins, so only functions can be compared. */
#define REWRITING_OMISSIONS (OMIT_IDLE_CODE | OMIT_PTX)

enum module_identity {
    BY_SECTION_SIZES,
    BY_CONTENTS, /* the sizes, and the code and constants without relocated bytes */
    BY_PLAIN_IMAGE,
};

static bool has_plain_images(const struct side *side)
{
    size_t count;
    const struct module *modules = program_modules(side->program, &count);
    for (size_t i = 0; i < count; i++)
        if (modules[i].image.size && !modules[i].plain_image.size)
            return false;
    return true;
}

static int compare_hashes(const void *a, const void *b)
{
    return hash128_compare(((const struct hashed_module *)a)->hash,
                           ((const struct hashed_module *)b)->hash);
}

static struct error *fold_section(void *context, const struct section_hash *section)
{
    struct hash128 *hash = context;
    *hash = hash128_chain(*hash, &section->hash, sizeof section->hash);
    return NULL;
}

static struct error *hash_modules(const struct side *side, enum module_identity identity,
                                  hashed_modules *list)
{
    struct source *source = side->dump->source;
    size_t count;
    const struct module *modules = program_modules(side->program, &count);
    for (const struct module *module = modules; count--; module++) {
        struct hashed_module hashed = {.module = module};
        TRY(identity == BY_PLAIN_IMAGE
                ? source_hash(source, module->plain_image, &hashed.hash)
                : cubin_identity(source, module_any_image(module), &hashed.hash));
        if (identity == BY_CONTENTS)
            TRY(error_ignore_malformed(
                cubin_hash_sections(source, module_any_image(module), fold_section, &hashed.hash)));
        TRY(VECTOR_PUSH(list, hashed));
    }
    VECTOR_SORT(list, compare_hashes);
    return NULL;
}

/* A module has no name, so it is described by its hash, its size and its first loaded function. */
static struct error *module_to_text(struct buffer *out, const struct side *side,
                                    const struct hashed_module *hashed)
{
    uint64_t budget = LIMIT_CUBIN_LOADED;
    SCOPED(module_release) struct module copy = {.image = hashed->module->image};
    OWNED(free) char *name = NULL;
    TRY(error_ignore(module_open(&copy, side->dump->source, &budget), ERROR_LIMIT));
    if (copy.symbols.functions.count)
        TRY(demangle(copy.symbols.functions.items->name, &name));
    buffer_printf(out, "%08" PRIx32 ", %s%s%s", (uint32_t)hashed->hash.low,
                  format_size(module_any_image(hashed->module).size).text, name ? ", with " : "",
                  name ?: "");
    return NULL;
}

/* Takes the modules that both runs have out of the sorted lists, and returns how many they were. */
static size_t remove_common(hashed_modules lists[SIDES])
{
    size_t common = 0, at[SIDES] = {0};
    while (at[A] < lists[A].count || at[B] < lists[B].count) {
        const int order = at[A] == lists[A].count ? 1
                          : at[B] == lists[B].count
                              ? -1
                              : compare_hashes(&lists[A].items[at[A]], &lists[B].items[at[B]]);
        const size_t side = order < 0 ? A : B;
        if (order)
            lists[side].items[at[side] - common] = lists[side].items[at[side]];
        common += !order;
        at[A] += order <= 0;
        at[B] += order >= 0;
    }
    lists[A].count -= common;
    lists[B].count -= common;
    return common;
}

/* Why a dump may lack a module that its run had loaded; NULL if it has them all. */
static const char *reason_for_missing_modules(const struct side *side)
{
    return side->dump->status != DUMP_OK       ? dump_status_name(side->dump)
           : side->omitted & OMIT_IDLE_MODULES ? "stripped of its idle modules"
                                               : NULL;
}

static struct error *report_unpaired(struct comparison *comparison, size_t side,
                                     const hashed_modules *unpaired)
{
    if (reason_for_missing_modules(&comparison->sides[!side]))
        return NULL;
    VECTOR_EACH (hashed, unpaired) {
        TRY(module_to_text(&comparison->texts[side], &comparison->sides[side], hashed));
        TRY(compare_texts(comparison, ASPECT_MODULES, NOISE_NONE, "module"));
    }
    return NULL;
}

static struct error *report_gaps(struct comparison *comparison)
{
    for (const struct side *side = comparison->sides; side < comparison->sides + SIDES; side++) {
        if (side->omitted & REWRITING_OMISSIONS)
            return comparison_skip(
                comparison, ASPECT_MODULES,
                short_printf("all but the code of the functions that %s has kept", side->name)
                    .text);
        if (reason_for_missing_modules(side))
            return comparison_skip(comparison, ASPECT_MODULES,
                                   short_printf("%s is %s, and may lack some", side->name,
                                                reason_for_missing_modules(side))
                                       .text);
    }
    return NULL;
}

static void module_lists_release(hashed_modules (*lists)[SIDES])
{
    free((*lists)[A].items);
    free((*lists)[B].items);
}

struct error *compare_modules(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const bool rewritten = (sides[A].omitted | sides[B].omitted) & REWRITING_OMISSIONS;
    const enum module_identity identity =
        rewritten                                                    ? BY_SECTION_SIZES
        : has_plain_images(&sides[A]) && has_plain_images(&sides[B]) ? BY_PLAIN_IMAGE
                                                                     : BY_CONTENTS;
    SCOPED(module_lists_release) hashed_modules lists[SIDES] = {0};
    TRY(hash_modules(&sides[A], identity, &lists[A])
            ?: hash_modules(&sides[B], identity, &lists[B]));
    const size_t modules = rewritten ? 0 : remove_common(lists);
    size_t functions;
    TRY(compare_code(comparison, lists, &functions));
    for (size_t side = A; !rewritten && side < SIDES; side++)
        TRY(report_unpaired(comparison, side, &lists[side]));
    TRY(report_gaps(comparison));
    const struct diff_totals *totals = comparison->totals;
    if (!modules && !functions && !totals->differences[ASPECT_MODULES] &&
        totals->skipped[ASPECT_MODULES])
        return NULL;
    const struct short_text about =
        modules || !functions
            ? short_printf("%zu module%s", modules, plural(modules))
            : short_printf("the code of %zu function%s", functions, plural(functions));
    return comparison_finish(comparison, ASPECT_MODULES, about.text);
}

/* Whether the other run had loaded the module in which this one crashed. */
static struct error *kernel_is_loaded_in(const struct side *side, const struct side *other,
                                         bool *loaded)
{
    const struct location *entry;
    TRY(program_locate_kernel(side->program, &side->place, &entry));
    *loaded = !entry->module;
    if (*loaded)
        return NULL;
    struct hashed_module wanted = {0};
    SCOPED(vector_release) hashed_modules list = {0};
    TRY(cubin_identity(side->dump->source, module_any_image(entry->module), &wanted.hash));
    TRY(hash_modules(other, BY_SECTION_SIZES, &list));
    VECTOR_EACH (hashed, &list)
        *loaded |= compare_hashes(hashed, &wanted) == 0;
    return NULL;
}

struct error *programs_differ(struct comparison *comparison, bool *differ)
{
    const struct side *a = &comparison->sides[A], *b = &comparison->sides[B];
    *differ = false;
    if (!a->report->kernel || !b->report->kernel ||
        strcmp(a->report->kernel, b->report->kernel) == 0)
        return NULL;
    bool a_in_b, b_in_a;
    TRY(kernel_is_loaded_in(a, b, &a_in_b) ?: kernel_is_loaded_in(b, a, &b_in_a));
    *differ = !a_in_b && !b_in_a;
    return NULL;
}
