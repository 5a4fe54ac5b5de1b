/* Takes traits from a report, or from the summary of one. Both ways must give the same words. */
#include "analysis/result/fold.h"
#include "analysis/result/library.h"
#include "analysis/result/short_name.h"
#include "analysis/result/signature.h"
#include "base/file.h"
#include "report/words.h"
#include "triage/traits.h"

/* How many of a -G build's outermost frames may be the real function in an optimised build. */
#define MOST_CALLERS 8

struct reader {
    struct traits *traits;
    struct string_pool *pool;
    bool is_debug_build; /* only -G gives parameters their names */
};

/* Empties `text`. It is escaped so that it comes back from a JSON file as it went in. */
static struct error *flush_trait(struct reader reader, enum trait trait, struct buffer *text)
{
    SCOPED(buffer_release) struct buffer escaped = {0};
    text_escape(&escaped, buffer_string(text));
    text->size = 0;
    const char *value = escaped.size ? buffer_string(&escaped) : NULL;
    TRY(buffer_check(text) ?: buffer_check(&escaped) ?: string_pool_adopt(reader.pool, &value));
    reader.traits->of[trait] = value;
    return NULL;
}

static struct error *set_trait(struct reader reader, enum trait trait, const char *value)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_text(&text, value ?: "");
    return flush_trait(reader, trait, &text);
}

static struct error *set_trait_to_names(struct reader reader, enum trait trait, name_list *names)
{
    SCOPED(buffer_release) struct buffer text = {0};
    names_sort(names);
    names_print(&text, names);
    return flush_trait(reader, trait, &text);
}

/* Damaged dumps that have lost part of their signature look alike, even if their bugs differ. */
static bool is_unidentified(const struct report *report)
{
    if (report->kind == CRASH_UNKNOWN)
        return true;
    if (!report->problem || report->kind == CRASH_IDLE)
        return false;
    return !report->kernel || (report->kind != CRASH_SNAPSHOT && !report->site.text[0]);
}

/* A signature names the innermost real function. Inlining puts one of its callers in its place. */
static struct error *add_if_inlined(struct reader reader, const struct report *report)
{
    name_list *signatures = &reader.traits->if_inlined;
    const size_t count = report->frames.count;
    for (size_t i = count - min_u64(count, MOST_CALLERS); i < count; i++) {
        struct short_text signature;
        TRY(signature_in_function(report, report->frames.items[i].source.function, &signature));
        if (strcmp(signature.text, report->signature.text) != 0)
            TRY(names_add(signatures, signature.text, SIZE_MAX, reader.pool));
    }
    return NULL;
}

static struct short_text pointer_of(const struct report *report)
{
    VECTOR_EACH (argument, &report->arguments.list) {
        VECTOR_EACH (param, &report->params.list) {
            const uint32_t within = argument->offset - param->offset;
            if (!argument->is_base || within >= param->size)
                continue;
            return param->size == sizeof(uint64_t)
                       ? short_printf("param:%" PRIu32, param->ordinal)
                       : short_printf("param:%" PRIu32 "@%" PRIu32, param->ordinal, within);
        }
    }
    return (struct short_text){0};
}

static struct error *add_circumstance(struct reader reader, const char *text)
{
    return names_add(&reader.traits->circumstances, text, SIZE_MAX, reader.pool);
}

static struct error *add_alternatives(struct reader reader, verdict_set open)
{
    for (; open; open &= open - 1)
        TRY(names_add(&reader.traits->alternatives, verdict_name((enum verdict)__builtin_ctz(open)),
                      SIZE_MAX, reader.pool));
    return NULL;
}

static struct error *add_stop(struct reader reader, const struct report *report)
{
    const struct cause *cause = &report->diagnosis.cause;
    /* Without an error PC, the frame is where the warp happened to stop. */
    const struct stack_frame *own = stack_own_frame(&report->frames);
    if (own && own->source.file && (report->pc_exact || report->kind != CRASH_FAULT))
        TRY(set_trait(reader, TRAIT_FILE, path_base(own->source.file)));
    if (reader.is_debug_build)
        TRY(add_if_inlined(reader, report));
    /* Only the memory shows that the bad target of a jump was a null pointer. */
    if (cause->action != ACTION_JUMP)
        TRY(set_trait(reader, TRAIT_VERDICT, verdict_name(cause->verdict)));
    TRY(add_alternatives(reader, cause_alternatives(cause)));
    TRY(add_circumstance(reader, action_name(report->diagnosis.action)));
    TRY(set_trait(reader, TRAIT_ASSERT, report->assertion.expression));
    return set_trait(reader, TRAIT_POINTER, pointer_of(report).text);
}

static struct error *add_wait_places(struct reader reader, const struct hang *hang)
{
    SCOPED(vector_release) name_list files = {0};
    SCOPED(vector_release) name_list functions = {0};
    VECTOR_EACH (group, &hang->groups) {
        SCOPED(buffer_release) struct buffer name = {0};
        const struct stack_frame *own = stack_own_frame(&group->frames);
        if (!wait_group_is_lasting(group) || !own || !own->source.file)
            continue;
        name_append_bare(&name, own->source.function ?: "");
        TRY(names_add(&functions, buffer_string(&name), SIZE_MAX, reader.pool));
        TRY(names_add(&files, path_base(own->source.file), SIZE_MAX, reader.pool));
        TRY(buffer_check(&name));
    }
    TRY(set_trait_to_names(reader, TRAIT_FILE, &files));
    return set_trait_to_names(reader, TRAIT_WAITS_IN, &functions);
}

static const char *what_mbarrier_lacks(const struct mbarrier_state *state)
{
    if (state->pending_arrivals)
        return state->pending_bytes ? "arrivals and bytes" : "arrivals";
    return state->pending_bytes ? "bytes" : "nothing";
}

/* A kernel's mbarriers count on the size of its blocks, so another test seldom changes that. */
static struct error *add_block_size(struct reader reader, const struct launch_size *launch)
{
    return launch->has_block ? add_circumstance(reader, format_triple(launch->block).text) : NULL;
}

static struct error *add_waits(struct reader reader, const struct report *report)
{
    const struct hang *hang = &report->hang;
    SCOPED(vector_release) name_list waits = {0};
    SCOPED(vector_release) name_list lacks = {0};
    VECTOR_EACH (group, &hang->groups) {
        const struct wait_cause *cause = &group->cause;
        if (wait_group_is_lasting(group))
            TRY(names_add(&waits, wait_kind_name(cause->kind), SIZE_MAX, reader.pool));
        if (cause->kind == WAIT_MBARRIER)
            TRY(add_block_size(reader, &report->launch));
        if (cause->kind == WAIT_MBARRIER && cause->mbarrier.known)
            TRY(names_add(&lacks, what_mbarrier_lacks(&cause->mbarrier), SIZE_MAX, reader.pool));
    }
    TRY(set_trait_to_names(reader, TRAIT_WAITS, &waits));
    TRY(set_trait_to_names(reader, TRAIT_MBARRIER, &lacks));
    return add_wait_places(reader, hang);
}

/* A library's kernel name needs no further check, and Triton drops parameters by their values. */
static struct error *add_parameters(struct reader reader, const struct report *report)
{
    SCOPED(buffer_release) struct buffer sizes = {0};
    if (report->library || report->problem)
        return NULL;
    VECTOR_EACH (param, &report->params.list)
        buffer_printf(&sizes, "%s%" PRIu32, sizes.size ? "," : "", param->size);
    return flush_trait(reader, TRAIT_PARAMETERS, &sizes);
}

static struct error *add_report(struct reader reader, const struct report *report)
{
    reader.traits->is_unidentified = is_unidentified(report);
    reader.traits->launch = launch_words(&report->launch);
    TRY(names_add(&reader.traits->signatures, report->signature.text, SIZE_MAX, reader.pool));
    TRY(add_parameters(reader, report));
    if (!report->problem)
        TRY(set_trait(reader, TRAIT_COLLECTIVE, report->collective.name.text));
    if (crash_kind_is_a_stop(report->kind))
        return add_stop(reader, report);
    /* A dump that is cut short shows only some of the waits. */
    if (report->problem)
        return NULL;
    /* Each rank of one hang in NCCL may have stopped at another place within the collective. */
    const bool only_in_collective = report->collective.name.text[0] && report->running.count <= 1;
    return only_in_collective ? NULL : add_waits(reader, report);
}

struct error *traits_of_report(const struct report *report, struct string_pool *pool,
                               struct traits *traits)
{
    const bool has_names = report->params.list.count && report->params.list.items[0].name;
    return add_report((struct reader){traits, pool, has_names}, report);
}

/* Frees the partial report that is rebuilt from a summary. Its strings belong to the summary. */
static void skeleton_release(struct report *report)
{
    free(report->frames.items);
    free(report->params.list.items);
    hang_release(&report->hang);
}

static enum crash_kind kind_named(const char *name)
{
    enum crash_kind kind = CRASH_FAULT;
    while (kind != CRASH_UNKNOWN && strcmp(name, crash_kind_name(kind)) != 0)
        kind--;
    return kind;
}

static bool read_triple(const json_t *summary, const char *key, uint32_t triple[3])
{
    const json_t *array = json_object_get(summary, key);
    for (size_t i = 0; i < 3; i++)
        triple[i] = (uint32_t)json_integer_value(json_array_get(array, i));
    return json_array_size(array) == 3;
}

static struct error *skeleton_read_frames(const json_t *owner, const json_t *library_rules,
                                          stack *frames)
{
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(owner, "frames"), index, item) {
        struct stack_frame frame = {0};
        frame.source.function = json_member_string(item, "function");
        frame.source.file = json_member_string(item, "file");
        frame.source.line = (uint32_t)json_integer_value(json_object_get(item, "line"));
        frame.in_library = library_has_file(library_rules, frame.source.file);
        TRY(VECTOR_PUSH(frames, frame));
    }
    return NULL;
}

static struct error *skeleton_add_wait(const json_t *wait, const json_t *library_rules,
                                       struct hang *hang)
{
    struct wait_cause cause = {.kind = WAIT_GRID_DEPENDENCY};
    const char *name = json_member_string(wait, "wait") ?: "";
    while (cause.kind != WAIT_RUNNING && strcmp(name, wait_kind_name(cause.kind)) != 0)
        cause.kind--;
    const json_t *arrivals = json_object_get(wait, "pending_arrivals");
    cause.mbarrier.known = json_is_integer(arrivals);
    cause.mbarrier.pending_arrivals = (uint32_t)json_integer_value(arrivals);
    cause.mbarrier.pending_bytes =
        (int32_t)json_integer_value(json_object_get(wait, "pending_bytes"));
    TRY(VECTOR_PUSH(&hang->groups, (struct wait_group){.cause = cause}));
    return skeleton_read_frames(wait, library_rules,
                                &hang->groups.items[hang->groups.count - 1].frames);
}

static struct error *skeleton_read_lists(const json_t *summary, const json_t *library_rules,
                                         struct report *report)
{
    size_t index;
    const json_t *item;
    TRY(skeleton_read_frames(summary, library_rules, &report->frames));
    json_array_foreach (json_object_get(summary, "waits"), index, item)
        TRY(skeleton_add_wait(item, library_rules, &report->hang));
    json_array_foreach (json_object_get(summary, "params"), index, item) {
        const uint32_t size = (uint32_t)json_integer_value(json_object_get(item, "size"));
        TRY(VECTOR_PUSH(&report->params.list, (struct param){.size = size}));
    }
    return NULL;
}

/* Cuts "param:2@16+8" to "param:2@16". A -G build's "param:field.cells" has no number to give. */
static struct short_text pointer_in_location(const char *location)
{
    const char *rest = text_after(location ?: "", "param:") ?: "";
    const int length = (int)strspn(rest, "0123456789@");
    return length ? short_printf("param:%.*s", length, rest) : (struct short_text){0};
}

static struct error *add_summary_cause(struct reader reader, const json_t *summary)
{
    const json_t *cause = json_object_get(summary, "cause");
    const char *verdict = json_member_string(cause, "verdict");
    const char *action = json_member_string(json_object_get(summary, "access"), "kind");
    const char *location = json_member_string(json_object_get(cause, "base"), "location");
    const bool is_jump = action && strcmp(action, action_name(ACTION_JUMP)) == 0;
    /* Some releases report a timeout as a failed check, and a summary does not name its release. */
    const bool is_vague = verdict && strcmp(verdict, verdict_name(VERDICT_FAILED_CHECK)) == 0;
    TRY(set_trait(reader, TRAIT_VERDICT, is_jump || is_vague ? NULL : verdict));
    TRY(add_circumstance(reader, action));
    size_t index;
    const json_t *open;
    json_array_foreach (json_object_get(cause, "alternatives"), index, open)
        TRY(names_add(&reader.traits->alternatives, json_string_value(open), SIZE_MAX,
                      reader.pool));
    TRY(set_trait(reader, TRAIT_POINTER, pointer_in_location(location).text));
    return set_trait(reader, TRAIT_ASSERT,
                     json_member_string(json_object_get(summary, "assert"), "expression"));
}

struct error *traits_of_summary(const json_t *summary, const json_t *library_rules,
                                struct string_pool *pool, struct traits *traits)
{
    SCOPED(skeleton_release)
    struct report report = {
        .problem = json_member_string(summary, "error"),
        .kind = kind_named(json_member_string(summary, "kind") ?: "fault"),
        .exception = json_member_string(summary, "exception"),
        .signature = short_printf("%s", json_member_string(summary, "signature") ?: ""),
        .site = short_printf("%s", json_member_string(summary, "site") ?: ""),
        .kernel = json_member_string(summary, "kernel"),
        .library = json_member_string(summary, "library"),
        .collective.name = short_printf("%s", json_member_string(summary, "collective") ?: ""),
        .pc_exact = json_is_true(json_object_get(summary, "pc_exact")),
    };
    report.launch.has_grid = read_triple(summary, "grid_dim", report.launch.grid);
    report.launch.has_block = read_triple(summary, "block_dim", report.launch.block);
    TRY(skeleton_read_lists(summary, library_rules, &report));
    const json_t *first_param = json_array_get(json_object_get(summary, "params"), 0);
    const struct reader reader = {traits, pool, json_member_string(first_param, "name")};
    TRY(add_report(reader, &report));
    return crash_kind_is_a_stop(report.kind) ? add_summary_cause(reader, summary) : NULL;
}
