#include "analysis/result/signature.h"

/* Changing what goes into a signature, or how it is hashed, needs a new version. */
#define SIGNATURE_VERSION "v1"

static void add_line(struct buffer *text, const char *line)
{
    buffer_printf(text, "%s\n", line ?: "");
}

/* Signatures must never change, and those of "tma_syscall" are defined with this name. */
static const char *exception_as_signed(const char *name)
{
    return name && strcmp(name, "tma_syscall") == 0 ? "unknown_36" : name;
}

static const char *first_real_function(const stack *frames)
{
    VECTOR_EACH (frame, frames)
        if (!frame->source.inlined)
            return frame->source.function;
    return NULL;
}

struct error *signature_in_function(const struct report *report, const char *function,
                                    struct short_text *signature)
{
    SCOPED(buffer_release) struct buffer text = {0};
    add_line(&text, crash_kind_name(report->kind));
    if (crash_kind_is_a_stop(report->kind)) {
        add_line(&text, exception_as_signed(report->exception));
        add_line(&text, report->kernel);
        add_line(&text, function);
    }
    VECTOR_EACH (kernel, &report->running)
        add_line(&text, *kernel);
    TRY(buffer_check(&text));
    *signature = short_printf(SIGNATURE_VERSION "-%016" PRIx64, hash64(text.data, text.size));
    return NULL;
}

struct error *report_sign(struct report *report)
{
    TRY(signature_in_function(report, first_real_function(&report->frames), &report->signature));
    if (crash_kind_is_a_stop(report->kind) && report->pc_offset.known)
        report->site =
            short_printf("%s+0x%" PRIx64, report->signature.text, report->pc_offset.value);
    return NULL;
}
