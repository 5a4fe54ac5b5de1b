#include "report/text.h"

#include "dump/metadata.h"
#include "report/hang.h"

#define MOST_LABELS 10

/* A report should fit 40 lines, of which triage takes 7 to say which dump and which bug it is. */
#define MOST_LINES 33

static void print_reason(const struct fact_list *list, const struct report *report)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const struct assertion *assertion = &report->assertion;
    if (assertion->expression) {
        buffer_text(&text, assertion->expression);
        fact_flush(list, "assert", TONE_ANSWER, &text);
        fact_print(list, "", "at %s:%" PRIu32, assertion->file, assertion->line);
    }
    if (report->diagnosis.cause.action) {
        report_print_cause(&text, report);
        fact_flush(list, "cause", TONE_ANSWER, &text);
    }
    if (report->exception_message)
        fact_print(list, "driver", "%s", report->exception_message);
}

/* How many lines the other facts leave for the source and the steps. */
static size_t room_for_steps(const struct fact_list *list, const struct report *report)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const struct fact_list trial = {&text, MARKUP_TEXT};
    if (list->full)
        return SIZE_MAX;
    print_reason(&trial, report);
    report_print_stack(&trial, report);
    report_print_thread(&trial, report);
    report_print_launch(&trial, report);
    report_print_locals(&trial, report);
    report_print_gpu(&trial, report);
    list->out->failed |= text.failed;
    size_t room = MOST_LINES;
    for (size_t i = 0; i < text.size && room; i++)
        room -= text.data[i] == '\n';
    return room;
}

void report_print_answer(const struct fact_list *list, const struct report *report)
{
    print_reason(list, report);
    if (crash_kind_is_a_stop(report->kind))
        report_print_steps(list, report, room_for_steps(list, report));
    hang_print(list, report);
}

static void print_frames(const struct fact_list *list, const stack *frames)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const struct folded_stack folded = stack_fold(frames);
    for (size_t i = 0; i < (list->full ? frames->count : folded.count); i++) {
        const struct fold fold = list->full ? (struct fold){FOLD_NONE, i, 1} : folded.folds[i];
        if (list->full)
            frame_print(&text, &frames->items[i], true);
        else
            fold_print(&text, frames, &fold);
        const bool faint = fold.kind != FOLD_NONE || frames->items[fold.first].in_library;
        fact_flush(list, i ? "" : "stack", faint ? TONE_FAINT : TONE_PLAIN, &text);
    }
}

void report_print_stack(const struct fact_list *list, const struct report *report)
{
    if (!crash_kind_is_a_stop(report->kind))
        return;
    print_frames(list, &report->frames);
    if (report->kind == CRASH_FAULT && report->frames.count && !report->pc_exact)
        fact_print(list, "", "(no error PC was recorded: the fault is at or before this place)");
}

static void print_who(const struct fact_list *list, const struct report *report)
{
    static const char *const bases[] = {
        [BASIS_WARP] = "or another of its warp",
        [BASIS_INFERRED] = "inferred",
        [BASIS_RECORDED] = "recorded",
    };
    SCOPED(buffer_release) struct buffer text = {0};
    const struct report_thread *thread = &report->thread;
    const struct short_text block = format_triple(thread->block.value);
    if (thread->basis)
        buffer_printf(&text, "%s of block %s, %s", format_triple(thread->thread.value).text,
                      block.text, bases[thread->basis]);
    else if (thread->block.known)
        buffer_printf(&text, "unknown, in block %s", block.text);
    else
        buffer_printf(&text, "unknown: only SM %" PRIu64 " recorded the fault", thread->sm.value);
    if (report->faulting_warps > 1)
        buffer_printf(&text, "; %" PRIu64 " warps stopped", report->faulting_warps);
    if (report->faulting_devices > 1)
        buffer_printf(&text, ", on %" PRIu64 " GPUs", report->faulting_devices);
    fact_flush(list, "thread", TONE_PLAIN, &text);
}

void report_print_thread(const struct fact_list *list, const struct report *report)
{
    const struct diagnosis *diagnosis = &report->diagnosis;
    if (!crash_kind_is_a_stop(report->kind))
        return;
    print_who(list, report);
    if (report->kind == CRASH_FAULT && report->exception)
        fact_print(list, "exception", "%s%s%s", report->exception,
                   diagnosis->instruction[0] ? " at " : "", diagnosis->instruction);
    if (report->address_space)
        fact_print(list, "address", "0x%016" PRIx64 " in %s memory, inferred", report->address,
                   address_space_name(report->address_space));
    else if (diagnosis->declined)
        fact_print(list, "address", "unknown: %s", diagnosis->declined);
    if (diagnosis->has_range)
        fact_print(list, "", "from 0x%016" PRIx64 " to 0x%016" PRIx64, diagnosis->low,
                   diagnosis->high);
    /* The page has a map of the lanes instead. */
    if (!list->take)
        report_print_lanes(list, report);
    report_print_tensor_map(list, report);
}

static void print_labels(const struct fact_list *list, const label_list *labels)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "labels"};
    const size_t shown = facts_shown(list, labels->count, MOST_LABELS);
    for (size_t i = 0; i < shown; i++)
        fact_items_add(&items, "%s=%s", labels->items[i].key, labels->items[i].value);
    if (shown < labels->count)
        fact_items_add(&items, "and %zu more", labels->count - shown);
}

/*
 * Unless the report is full, omissions are listed only if the dump lacks memory or constant banks.
 */
static void print_omissions(const struct fact_list *list, uint32_t omitted)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "omitted"};
    if (!list->full && !(omitted & (OMIT_GLOBAL | OMIT_SHARED | OMIT_LOCAL | OMIT_BANKS)))
        return;
    for (size_t i = 0; i < COUNT_OF(omission_names); i++)
        if (omitted & omission_names[i].bit)
            fact_items_add(&items, "%s", omission_names[i].name);
}

void report_print_gpu(const struct fact_list *list, const struct report *report)
{
    const struct origin *origin = &report->origin;
    if (origin->gpu || origin->arch)
        fact_print(list, "GPU", "%s, %s%s%s", origin->gpu ?: "name unknown", origin->arch ?: "?",
                   origin->driver.text[0] ? ", driver " : "", origin->driver.text);
    print_omissions(list, origin->omitted);
    if (report->problem)
        fact_print(list, "salvaged", "%s", report->problem);
}

void report_print_facts(const struct fact_list *list, const struct report *report)
{
    report_print_answer(list, report);
    report_print_stack(list, report);
    report_print_thread(list, report);
    report_print_launch(list, report);
    print_labels(list, &report->origin.labels);
    report_print_gpu(list, report);
}
