#include "analysis/result/naming.h"

#include "analysis/result/library.h"
#include "analysis/result/short_name.h"

/* Changing what goes into a family, or how it is hashed, needs a new version. */
#define FAMILY_VERSION "f1"

#define DIGITS "0123456789"

/* Frames further out are never shown. */
#define MOST_NAMED_FRAMES 1024

static struct error *shorten(struct report *report, const json_t *rules, const char *name,
                             const char **shortened)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (!name)
        return NULL;
    name_append_short(&text, name, rules);
    *shortened = buffer_string(&text);
    return buffer_check(&text) ?: string_pool_adopt(&report->strings, shortened);
}

static struct error *name_frames(struct report *report, const json_t *rules, stack *frames)
{
    for (size_t i = 0; i < min_u64(frames->count, MOST_NAMED_FRAMES); i++) {
        struct stack_frame *frame = &frames->items[i];
        frame->in_library = library_has_file(rules, frame->source.file);
        TRY(shorten(report, rules, frame->source.function, &frame->short_name));
    }
    return NULL;
}

/*
 * Merges equivalent exceptions: which one a bad address raises depends on the GPU and its driver.
 */
static const char *exception_group(const char *exception)
{
    static const char *const alike[][2] = {
        {"lane_illegal_address", "warp_illegal_address"},
        {"warp_mmu_fault", "warp_illegal_address"},
        {"lane_misaligned_address", "warp_misaligned_address"},
    };
    for (size_t i = 0; exception && i < COUNT_OF(alike); i++)
        if (strcmp(exception, alike[i][0]) == 0)
            return alike[i][1];
    return exception ?: "";
}

/* A scope with a digit in it is taken for a version, such as CUB_300001_SM_900 or __4. */
static void append_kernel_family(struct buffer *out, const json_t *rules, const char *kernel)
{
    SCOPED(buffer_release) struct buffer bare = {0};
    name_append_bare(&bare, kernel);
    const char *at = buffer_string(&bare);
    for (const char *end; (end = strstr(at, "::")); at = end + 2)
        if (at + strcspn(at, DIGITS) > end)
            buffer_append(out, at, (size_t)(end + 2 - at));
    size_t length = strlen(at);
    if (library_rules_match(rules, "numbered_kernels", kernel))
        while (length && strchr(DIGITS, at[length - 1]))
            length--;
    buffer_printf(out, "%.*s\n", (int)length, at);
    out->failed |= bare.failed;
}

static struct error *name_family(struct report *report, const json_t *rules)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (!report->kernel)
        return NULL;
    buffer_printf(&text, "%s\n%s\n", crash_kind_name(report->kind),
                  exception_group(report->exception));
    if (crash_kind_is_a_stop(report->kind))
        append_kernel_family(&text, rules, report->kernel);
    VECTOR_EACH (kernel, &report->running)
        append_kernel_family(&text, rules, *kernel);
    TRY(buffer_check(&text));
    report->family = short_printf(FAMILY_VERSION "-%016" PRIx64, hash64(text.data, text.size));
    return NULL;
}

struct error *report_add_names(struct report *report, const json_t *rules,
                               const struct location *entry)
{
    if (entry->module)
        report->module = (struct optional_number){true, entry->module->handle};
    report->library = library_of_kernel(rules, entry);
    TRY(string_pool_adopt(&report->strings, &report->library));
    report->collective = collective_find(rules, report->kernel, &report->frames, &report->hang);
    TRY(shorten(report, rules, report->kernel, &report->kernel_short));
    TRY(name_frames(report, rules, &report->frames));
    VECTOR_EACH (group, &report->hang.groups)
        TRY(name_frames(report, rules, &group->frames));
    return name_family(report, rules);
}
