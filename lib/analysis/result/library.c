#include "analysis/result/library.h"

#include "base/embedded.h"

#include <fnmatch.h>

/* NCCL's kernel for collectives that have no kernel of their own. It inlines no collective. */
#define GENERIC_KERNEL "Generic"

struct error *library_rules_load(json_t **rules)
{
    return json_parse(embedded_file("libraries.json"), rules);
}

bool library_rules_match(const json_t *rules, const char *key, const char *text)
{
    const json_t *patterns = json_object_get(rules, key);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (fnmatch(json_string_value(json_array_get(patterns, i)), text, 0) == 0)
            return true;
    return false;
}

static bool rule_holds(const json_t *rule, const struct location *entry)
{
    const struct source_frame *kernel = location_real_frame(entry);
    const char *source = json_member_string(rule, "source");
    const char *section = json_member_string(rule, "section");
    return library_rules_match(rule, "kernels", kernel->function) &&
           (!source || (kernel->file && fnmatch(source, kernel->file, 0) == 0)) &&
           (!section || cubin_find(&entry->module->cubin, section, ""));
}

const char *library_of_kernel(const json_t *rules, const struct location *entry)
{
    const json_t *libraries = json_object_get(rules, "libraries");
    for (size_t i = 0; entry->function && i < json_array_size(libraries); i++) {
        const json_t *rule = json_array_get(libraries, i);
        if (rule_holds(rule, entry))
            return json_member_string(rule, "name");
    }
    return NULL;
}

/* What follows one of the prefixes with this key in `name`, or NULL. */
static const char *after_prefix(const json_t *rules, const char *key, const char *name)
{
    const json_t *prefixes = json_object_get(rules, key);
    const char *rest = NULL;
    for (size_t i = 0; name && !rest && i < json_array_size(prefixes); i++)
        rest = text_after(name, json_string_value(json_array_get(prefixes, i)));
    return rest;
}

/* What the threads examined so far are running. The first name found is kept. */
struct sighting {
    bool is_running;
    const char *by_function, *by_kernel;
};

static void look_at(struct sighting *seen, const json_t *rules, const char *kernel,
                    const stack *frames)
{
    if (!kernel || !library_rules_match(rules, "collective_kernels", kernel))
        return;
    seen->is_running = true;
    seen->by_kernel = seen->by_kernel ?: after_prefix(rules, "nccl_kernel_prefixes", kernel);
    for (size_t i = 0; !seen->by_function && i < frames->count; i++)
        seen->by_function =
            after_prefix(rules, "nccl_function_prefixes", frames->items[i].source.function);
}

/* An NCCL kernel inlines the collective in its own name, and calls a function for any other. */
struct collective collective_find(const json_t *rules, const char *kernel, const stack *frames,
                                  const struct hang *hang)
{
    struct sighting seen = {0};
    VECTOR_EACH (group, &hang->groups)
        if (!group->is_dependent)
            look_at(&seen, rules, group->kernel, &group->frames);
    look_at(&seen, rules, kernel, frames);
    const bool has_variant = seen.by_kernel && !text_after(seen.by_kernel, GENERIC_KERNEL);
    const char *name = seen.by_function ?: has_variant ? seen.by_kernel : "";
    return (struct collective){seen.is_running, short_printf("%s", name)};
}
