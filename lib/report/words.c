#include "report/words.h"

#include "report/fit.h"
#include "report/hang.h"

#define WIDEST_FILE_NAME 40
#define WIDEST_PATH 68

/* "bad_index" as "bad index". */
static void print_spaced(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_u8(out, *name == '_' ? ' ' : (uint8_t)*name);
}

void report_print_kind(struct buffer *out, const struct report *report)
{
    const char *name = report->exception ?: crash_kind_name(report->kind);
    print_spaced(out, text_after(name, "warp_") ?: name);
}

/* An NCCL kernel may run a different collective from the one in its name. */
const char *report_title_kernel(const struct report *report)
{
    const char *collective = report->collective.name.text;
    const bool is_nccl = report->library && strcmp(report->library, "nccl") == 0;
    if (is_nccl && *collective && !text_ends_with(report->kernel, collective))
        return collective;
    return report->kernel_short;
}

void report_print_title(struct buffer *out, const struct report *report)
{
    report_print_kind(out, report);
    if (report->kind == CRASH_IDLE)
        buffer_text(out, ": no kernel was running");
    else if (report->kind == CRASH_UNKNOWN)
        buffer_text(out, ": no fault in what could be read");
    else
        buffer_printf(out, " %s %s", report->kind == CRASH_SNAPSHOT ? "of" : "in",
                      report_title_kernel(report) ?: "an unknown kernel");
    if (report->library && report->kind >= CRASH_SNAPSHOT)
        buffer_printf(out, " [%s]", report->library);
    if (report->running.count > 1)
        buffer_printf(out, " and %zu more kernel%s", report->running.count - 1,
                      plural(report->running.count - 1));
}

void report_print_place(struct buffer *out, const struct report *report)
{
    const struct hang *hang = &report->hang;
    const struct stack_frame *own =
        stack_own_frame(hang->groups.count ? &hang->groups.items[0].frames : &report->frames);
    if (!own || !own->source.file)
        return;
    const char *slash = strrchr(own->source.file, '/');
    text_append_fitted(out, slash ? slash + 1 : own->source.file, WIDEST_FILE_NAME);
    buffer_printf(out, ":%" PRIu32, own->source.line);
}

static void print_verdict(struct buffer *out, const struct cause *cause)
{
    const struct cause_base *base = &cause->base;
    const struct cause_input *input = &cause->inputs[0];
    const bool is_index = cause->verdict == VERDICT_BAD_INDEX;
    print_spaced(out, verdict_name(cause->verdict));
    if (is_index && cause->index.origin == INDEX_COMPUTED) {
        buffer_printf(out, " %" PRId64 ", computed", cause->index.value);
        return;
    }
    if (cause->input_count && (is_index ? cause->blames_input : cause->action == ACTION_JUMP)) {
        const char *place = input->element.text[0] ? input->element.text : input->location.text;
        if (is_index && input->known)
            buffer_printf(out, " %" PRId64, input->value);
        buffer_printf(out, " from %s", input->buffer.location ?: place);
        return;
    }
    if (is_index && cause->index.table.text[0]) {
        if (cause->index.known)
            buffer_printf(out, " %" PRId64, cause->index.value);
        buffer_printf(out, " from %s", cause->index.table.text);
        return;
    }
    const char *place = base->element.text[0] ? base->element.text : base->location.text;
    if (base->buffer.name || *place)
        buffer_printf(out, "%s %s", !base->buffer.name && base->loaded ? ": the pointer at" : ":",
                      base->buffer.name ?: base->loaded_from.location ?: place);
    else if (cause->space == SPACE_SHARED || cause->space == SPACE_LOCAL)
        buffer_printf(out, " in %s memory", address_space_name(cause->space));
    if (base->role.text[0])
        buffer_printf(out, " (%s)", base->role.text);
    if (base->buffer.freed)
        buffer_text(out, ", which was freed");
}

void report_print_reason(struct buffer *out, const struct report *report)
{
    const struct cause *cause = &report->diagnosis.cause;
    const bool is_timeout = cause->verdict == VERDICT_TIMEOUT;
    if (report->hang.groups.count) {
        wait_group_print(out, &report->hang, report->hang.groups.items);
    } else if (report->assertion.expression && !is_timeout) {
        if (cause->blames_input && cause->inputs[0].known && cause->inputs[0].value)
            buffer_printf(out, "value %" PRId64 ": ", cause->inputs[0].value);
        buffer_text(out, report->assertion.expression);
    } else if (cause->verdict && cause->verdict != VERDICT_FAILED_CHECK && !is_timeout) {
        print_verdict(out, cause);
    } else if (cause->action) {
        const size_t start = out->size;
        cause_describe(cause, out);
        const char *sentence = buffer_string(out),
                   *end = out->failed ? NULL : strstr(sentence + start, "; ");
        out->size = end && !is_timeout ? (size_t)(end - sentence) : out->size;
    }
}

void report_print_cause(struct buffer *out, const struct report *report)
{
    const struct cause *cause = &report->diagnosis.cause;
    if (cause->verdict && cause->verdict != VERDICT_FAILED_CHECK) {
        print_spaced(out, verdict_name(cause->verdict));
        buffer_text(out, ", ");
    }
    buffer_text(out, "inferred: ");
    cause_describe(cause, out);
}

/* Leaves out the first folders of a long path. */
static void print_path(struct buffer *out, const char *path)
{
    const char *rest = path;
    if (strlen(path) > WIDEST_PATH)
        rest = strchr(path + strlen(path) - WIDEST_PATH, '/') ?: strrchr(path, '/') ?: path;
    buffer_printf(out, "%s%s", rest > path ? "..." : "", rest);
}

void frame_print(struct buffer *out, const struct stack_frame *frame, bool full)
{
    const struct source_frame *source = &frame->source;
    if (!source->function && !source->line && !source->inlined) {
        buffer_printf(out, "0x%016" PRIx64 ", in no known function", frame->pc);
        return;
    }
    buffer_text(out, frame->short_name ?: source->function ?: "?");
    if (source->line) {
        buffer_text(out, " at ");
        (full ? buffer_text : print_path)(out, source->file ?: "?");
        buffer_printf(out, ":%" PRIu32, source->line);
    } else if (!source->inlined) {
        buffer_printf(out, " +0x%" PRIx64, frame->offset);
    }
    if (source->inlined)
        buffer_text(out, " (inlined)");
}

void fold_print(struct buffer *out, const stack *frames, const struct fold *fold)
{
    static const char *const what[] = {
        [FOLD_LIBRARY] = "frames in library code",
        [FOLD_RECURSION] = "more frames at the same place",
        [FOLD_REST] = "more frames",
    };
    if (fold->kind == FOLD_NONE)
        frame_print(out, &frames->items[fold->first], false);
    else
        buffer_printf(out, "... %zu %s", fold->count, what[fold->kind]);
}

struct short_text launch_words(const struct launch_size *launch)
{
    if (!launch->has_grid || !launch->has_block)
        return (struct short_text){0};
    return short_printf("<<<%s, %s>>>", format_triple(launch->grid).text,
                        format_triple(launch->block).text);
}
