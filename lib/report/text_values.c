/* The facts of a report that show values: the launch, its parameters, and local variables. */
#include "report/text.h"

/* After this many full lines, the current line is the last. */
#define MOST_ARGUMENT_LINES 5
#define MOST_LOCAL_LINES 3
#define WIDEST_NAME 56
#define WIDEST_VALUE 84

/* If the stack takes more lines than this, parameters and variables get half their usual room. */
#define TALL_STACK 6

static size_t room_of(const struct report *report, size_t usual)
{
    return stack_fold(&report->frames).count > TALL_STACK ? usual / 2 : usual;
}

static void print_assignment(struct buffer *out, const struct fact_list *list, const char *name,
                             const char *role, const char *value)
{
    text_append_fitted(out, name, list->full ? SIZE_MAX : WIDEST_NAME);
    if (role)
        buffer_printf(out, " (%s)", role);
    buffer_text(out, " = ");
    text_append_cut(out, value, list->full ? SIZE_MAX : WIDEST_VALUE);
}

static void print_argument(struct fact_items *items, const struct argument *argument)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const bool has_own_line = argument->target || argument->in_cause;
    if (argument->kind == ARGUMENT_TEXT)
        buffer_printf(&text, "%s = %s", argument->name, argument->value);
    else
        print_assignment(&text, items->list, argument->name, argument->role,
                         argument->value ?: "not in the dump");
    if (argument->target)
        buffer_printf(&text, ", %s", argument->target);
    if (has_own_line)
        fact_items_break(items, TONE_PLAIN);
    fact_items_add(items, "%s", buffer_string(&text));
    if (has_own_line)
        fact_items_break(items, argument->in_cause ? TONE_ANSWER : TONE_PLAIN);
    items->list->out->failed |= text.failed;
}

static void print_arguments(const struct fact_list *list, const struct arguments *arguments,
                            size_t room)
{
    SCOPED(buffer_release) struct buffer remark = {0};
    SCOPED(fact_items_end) struct fact_items items = {list, "parameters"};
    size_t left_out = 0;
    for (size_t i = 0; i < arguments->list.count; i++) {
        if (list->full || items.lines < room || arguments->list.items[i].in_cause)
            print_argument(&items, &arguments->list.items[i]);
        else
            left_out++;
    }
    fact_items_break(&items, TONE_PLAIN);
    if (arguments->guessed)
        buffer_text(&remark, "(values without a type are guessed");
    if (left_out)
        buffer_printf(&remark, "%s%zu more value%s", remark.size ? "; " : "(", left_out,
                      plural(left_out));
    if (arguments->bytes_left_out && remark.size)
        buffer_printf(&remark, "; %" PRIu64 " more bytes in structs", arguments->bytes_left_out);
    if (remark.size || remark.failed) {
        buffer_u8(&remark, ')');
        fact_flush(list, "", TONE_FAINT, &remark);
    }
}

static void print_raw_params(const struct fact_list *list, const struct params *params)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "as words"};
    VECTOR_EACH (param, &params->list)
        if (param->value && !param->has_dwarf && !param->scalar.name)
            fact_items_add(&items, "param:%" PRIu32 " = %s", param->ordinal, param->value);
}

static void print_kernels(const struct fact_list *list, const struct report *report)
{
    if (report->kernel && !report->running.count)
        fact_print(list, "kernel", "%s", report->kernel);
    if (report->functions.text[0] && crash_kind_is_a_stop(report->kind))
        fact_print(list, "code",
                   "cudcore-split DUMP --kernel -o k.cubin && nvdisasm -c -g -fun %s k.cubin",
                   report->functions.text);
    VECTOR_EACH (kernel, &report->running)
        fact_print(list, kernel == report->running.items ? "running" : "", "%s", *kernel);
}

void report_print_launch(const struct fact_list *list, const struct report *report)
{
    const struct launch_size *launch = &report->launch;
    if (list->full)
        print_kernels(list, report);
    if (launch->has_block)
        fact_print(list, "launch", "%s<<<%s, %s>>>",
                   report->running.count > 1 ? report->kernel_short ?: "" : "",
                   launch->has_grid ? format_triple(launch->grid).text : "?",
                   format_triple(launch->block).text);
    if (report->launched_at)
        fact_print(list, launch->has_block ? "" : "launch",
                   "probably from %s, which allocated the kernel's output", report->launched_at);
    print_arguments(list, &report->arguments, room_of(report, MOST_ARGUMENT_LINES));
    if (list->full)
        print_raw_params(list, &report->params);
}

/* `frame` is NULL unless the variable is the first of its frame. */
static void print_local(struct fact_items *items, const struct stack_frame *frame,
                        const struct local *local)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (frame) {
        fact_items_break(items, TONE_PLAIN);
        buffer_printf(&text, "in %s: ", frame->short_name ?: "?");
    }
    print_assignment(&text, items->list, local->name ?: "?", NULL, local->value ?: "?");
    fact_items_add(items, "%s", buffer_string(&text));
    items->list->out->failed |= text.failed;
}

/* Whether a variable only repeats a parameter, which the report shows already. */
static bool repeats_param(const struct report *report, const struct local *local)
{
    const struct param *param = local->name ? params_find(&report->params, local->name, 0) : NULL;
    return param && param->value && local->value && local->frame + 1 == report->frames.count &&
           strcmp(param->value, local->value) == 0;
}

void report_print_locals(const struct fact_list *list, const struct report *report)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "locals"};
    uint32_t previous = UINT32_MAX;
    const bool has_own_frame = stack_own_frame(&report->frames);
    const size_t room = room_of(report, MOST_LOCAL_LINES);
    size_t shown = 0;
    VECTOR_EACH (local, &report->locals) {
        if (local->frame >= report->frames.count)
            break;
        const struct stack_frame *frame = &report->frames.items[local->frame];
        if (!list->full && repeats_param(report, local)) {
            shown++;
            continue;
        }
        const bool tells = local->value && !(frame->in_library && has_own_frame);
        if (!list->full && (items.lines >= room || !tells))
            continue;
        print_local(&items, local->frame == previous ? NULL : frame, local);
        previous = local->frame;
        shown++;
    }
    fact_items_break(&items, TONE_PLAIN);
    if (shown < report->locals.count)
        fact_items_add(&items, "(%zu %s: see cudcore-json --table locals)",
                       report->locals.count - shown, previous == UINT32_MAX ? "not shown" : "more");
    fact_items_break(&items, TONE_FAINT);
}
