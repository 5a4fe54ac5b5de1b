#include "report/html_report.h"

#define MOST_FOLDED_FRAMES 16

static void add_fact(void *view, const struct fact *fact)
{
    view_open(view, "fact");
    view_text(view, "label", fact->label);
    view_text(view, "text", fact->text);
    view_flag(view, "answer", fact->tone == TONE_ANSWER);
    view_flag(view, "faint", fact->tone == TONE_FAINT);
    view_close(view);
}

struct fact_list view_facts(struct view *view, bool full)
{
    return (struct fact_list){.out = &view->texts, .full = full, .take = add_fact, .context = view};
}

void view_title(struct view *view, const struct report *report)
{
    const char *unnamed = report->kind == CRASH_IDLE ? "no kernel" : "unknown kernel";
    view_printf(view, "kernel", "%s%s", report_title_kernel(report) ?: unnamed,
                report->running.count > 1
                    ? short_printf(" and %zu more", report->running.count - 1).text
                    : "");
    view_text(view, "library", report->library);
    report_print_kind(view_add(view, "what"), report);
}

void view_frame(struct view *view, const struct stack_frame *frame)
{
    const struct source_frame *source = &frame->source;
    view_open(view, "frame");
    view_text(view, "name", frame->short_name ?: source->function ?: "?");
    if (source->line) {
        const char *path = source->file ?: "?", *slash = strrchr(path, '/');
        view_text(view, "path", path);
        view_text(view, "file", slash ? slash + 1 : path);
        view_printf(view, "line", "%" PRIu32, source->line);
    } else if (!source->inlined && source->function) {
        view_printf(view, "offset", "+0x%" PRIx64, frame->offset);
    } else if (!source->inlined) {
        view_printf(view, "offset", "0x%016" PRIx64, frame->pc);
    }
    view_flag(view, "inlined", source->inlined);
    view_flag(view, "in_library", frame->in_library);
    view_close(view);
}

void view_stack(struct view *view, const stack *frames)
{
    const struct folded_stack folded = stack_fold(frames);
    for (const struct fold *fold = folded.folds; fold < folded.folds + folded.count; fold++) {
        const size_t shown = min_u64(fold->count, MOST_FOLDED_FRAMES);
        view_open(view, "fold");
        if (fold->kind != FOLD_NONE)
            fold_print(view_add(view, "summary"), frames, fold);
        for (size_t i = 0; i < shown; i++)
            view_frame(view, &frames->items[fold->first + i]);
        view_count(view, "more", fold->count - shown);
        view_close(view);
    }
}

void view_report(struct view *view, const struct report *report, bool full)
{
    const struct fact_list facts = view_facts(view, full);
    const struct assertion *assertion = &report->assertion;
    view_open(view, "report");
    view_text(view, "assertion", assertion->expression);
    if (assertion->expression)
        view_printf(view, "assertion_place", "%s:%" PRIu32, assertion->file, assertion->line);
    if (report->diagnosis.cause.action)
        report_print_cause(view_add(view, "cause"), report);
    view_open(view, "steps");
    report_print_steps(&facts, report, SIZE_MAX);
    view_close(view);
    view_hang(view, report);
    if (crash_kind_is_a_stop(report->kind))
        view_stack(view, &report->frames);
    view_flag(view, "inexact",
              report->kind == CRASH_FAULT && report->frames.count && !report->pc_exact);

    view_open(view, "thread");
    report_print_thread(&facts, report);
    if (report->exception_message)
        fact_print(&facts, "driver", "%s", report->exception_message);
    view_close(view);

    view_open(view, "launch");
    report_print_launch(&facts, report);
    report_print_locals(&facts, report);
    view_close(view);

    view_lanes(view, report);
    view_close(view);
}
