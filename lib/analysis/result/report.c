#include "analysis/result/report.h"

#include "analysis/cause/running.h"
#include "analysis/result/cause_names.h"
#include "analysis/result/fold.h"
#include "analysis/result/library.h"
#include "analysis/result/naming.h"
#include "analysis/result/signature.h"
#include "code/dwarf/lines.h"

static struct optional_number number_in(const struct row *row, enum field_id id)
{
    return (struct optional_number){row_has(row, id), row_get(row, id)};
}

static struct optional_triple triple_in(const struct row *row, enum field_id id)
{
    struct optional_triple triple;
    triple.known = row_triple(row, id, triple.value);
    return triple;
}

static struct optional_triple known_triple(const uint32_t value[3])
{
    return (struct optional_triple){true, {value[0], value[1], value[2]}};
}

static struct error *adopt_frames(struct report *report, stack *frames)
{
    VECTOR_EACH (frame, frames) {
        TRY(string_pool_adopt(&report->strings, &frame->source.function));
        TRY(string_pool_adopt(&report->strings, &frame->source.file));
    }
    return NULL;
}

static struct error *add_status(struct report *report, struct dump *dump)
{
    report->status = dump_status_name(dump);
    report->problem = dump_problem(dump);
    return buffer_check(&dump->problem) ?: string_pool_adopt(&report->strings, &report->problem);
}

static struct error *add_exception(struct report *report, const struct fault *fault)
{
    struct short_text spare;
    OWNED(free) char *message = NULL;
    if (fault->exception && fault->exception == row_get(&fault->place.sm, SM_EXCEPTION))
        TRY(row_copy_string(&fault->place.sm, SM_MESSAGE, &message));
    report->kind = fault->kind;
    report->faulting_warps = fault->warps;
    report->faulting_devices = fault->devices;
    report->exception = fault_exception_name(fault, &spare);
    report->exception_message = message;
    TRY(string_pool_adopt(&report->strings, &report->exception));
    return string_pool_adopt(&report->strings, &report->exception_message);
}

static struct short_text list_functions(const struct fault *fault)
{
    const struct location *kernel = fault->kernel, *stop = fault->position.location;
    if (!kernel->function)
        return (struct short_text){0};
    if (!stop || !stop->function || stop->module != kernel->module ||
        stop->function->section == kernel->function->section)
        return short_printf("%" PRIu32, kernel->function->index);
    return short_printf("%" PRIu32 ",%" PRIu32, kernel->function->index, stop->function->index);
}

static struct error *add_launch(struct report *report, struct program *program,
                                const struct fault *fault)
{
    report->kernel = location_real_frame(fault->kernel)->function;
    report->kernel_symbol = fault->kernel->function ? fault->kernel->function->name : NULL;
    TRY(string_pool_adopt(&report->strings, &report->kernel));
    TRY(string_pool_adopt(&report->strings, &report->kernel_symbol));
    report->functions = list_functions(fault);
    TRY(launch_size_read(program_dump(program), &fault->place, &report->launch));
    return params_read(program, &fault->place, &report->params);
}

static struct error *add_stack(struct report *report, struct program *program,
                               const struct fault *fault)
{
    const struct position *at = &fault->position;
    if (!at->location)
        return NULL;
    report->pc = (struct optional_number){true, at->pc};
    report->pc_offset =
        (struct optional_number){at->location->function, location_offset(at->location, at->pc)};
    report->pc_exact = at->exact;
    TRY(stack_read_from(program, &fault->place, at, &report->frames));
    return adopt_frames(report, &report->frames);
}

static void add_thread(struct report *report, const struct fault *fault)
{
    const struct place *place = &fault->place;
    report->thread = (struct report_thread){
        .basis = fault->basis,
        .block = triple_in(&place->block, BLOCK_INDEX),
        .thread = triple_in(&place->lane, LANE_THREAD),
        .device = number_in(&place->device, DEVICE_ID),
        .sm = number_in(&place->sm, SM_ID),
        .warp = number_in(&place->warp, WARP_ID),
        .lane = number_in(&place->lane, LANE_ID),
    };
    const struct diagnosis *diagnosis = &fault->diagnosis;
    if (!diagnosis->thread_exited)
        return;
    report->thread.block = known_triple(diagnosis->block);
    report->thread.thread = known_triple(diagnosis->thread);
    report->thread.lane = (struct optional_number){true, diagnosis->lane};
}

static struct error *add_stop(struct report *report, struct program *program,
                              const struct fault *fault)
{
    add_thread(report, fault);
    report->address_space = fault->space;
    report->address = fault->address;
    report->diagnosis = fault->diagnosis;
    return assertion_read(program, fault, &report->assertion);
}

static struct error *add_values(struct report *report, struct program *program,
                                const struct fault *fault, enum report_parts parts)
{
    SCOPED(thread_view_release) struct thread_view view = {0};
    SCOPED(roles_release) struct roles roles = {0};
    struct cause *cause = &report->diagnosis.cause;
    TRY(thread_view_open(program, &fault->place, &view));
    TRY(roles_find(report->kernel, &view.params, &roles));
    TRY(error_ignore_malformed(cause_add_names(cause, &view, &roles)));
    if (parts & REPORT_ARGUMENTS)
        TRY(arguments_describe(&view, cause, &roles, report->library, &report->arguments));
    const bool has_thread = fault->basis && !fault->diagnosis.thread_exited;
    if (parts & REPORT_LOCALS && has_thread && fault->position.location)
        TRY(locals_read(&view, &fault->position, &report->locals));
    return NULL;
}

static struct error *want_line(struct report *report, const json_t *rules,
                               const struct module *module, const char *path, uint32_t line)
{
    const struct file_stamp stamp =
        module && module->lines ? line_table_stamp(module->lines, path) : (struct file_stamp){0};
    const struct source_file file = {path, stamp.size, stamp.time, library_has_file(rules, path)};
    return source_lines_want(&report->source, file, line);
}

/* The line at which the thread stopped, with its neighbours, and the line of each step. */
static struct error *want_source(struct report *report, const json_t *rules,
                                 const struct fault *fault)
{
    const struct module *module =
        fault->position.location ? fault->position.location->module : NULL;
    const struct stack_frame *frame = stack_own_frame(&report->frames) ?: report->frames.items;
    const bool has_line = frame && frame->source.line && frame->source.file;
    const char *path = has_line ? frame->source.file : report->assertion.file;
    const uint32_t line = has_line ? frame->source.line : report->assertion.line;
    if (!path || !line)
        return NULL;
    report->source.stop_line = line;
    for (uint32_t i = 0; i < 3; i++)
        TRY(want_line(report, rules, module, path, line - 1 + i));
    VECTOR_EACH (step, &report->steps.list)
        if (step->file)
            TRY(want_line(report, rules, module, step->file, step->line));
    return NULL;
}

static struct error *fill(struct report *report, struct dump *dump, struct program *program,
                          const struct fault *fault, const json_t *rules, enum report_parts parts)
{
    TRY(origin_read(dump, &fault->place.device, &report->origin));
    TRY(add_exception(report, fault));
    TRY(add_launch(report, program, fault));
    TRY(add_stack(report, program, fault));
    if (crash_kind_is_a_stop(fault->kind))
        TRY(add_stop(report, program, fault));
    else if (fault->kind == CRASH_SNAPSHOT ||
             (fault->kind == CRASH_UNKNOWN && parts & REPORT_GROUPS))
        TRY(hang_read(program, &report->hang));
    hang_keep_locations_of(&report->hang, &fault->place.grid);
    if (fault->kind == CRASH_SNAPSHOT)
        TRY(running_kernels_list(program, &report->running));
    TRY(report_add_names(report, rules, fault->kernel));
    if (parts & (REPORT_ARGUMENTS | REPORT_LOCALS) || report->diagnosis.cause.action)
        TRY(add_values(report, program, fault, parts));
    if (crash_kind_is_a_stop(fault->kind))
        TRY(want_source(report, rules, fault));
    return report_sign(report) ?: add_status(report, dump);
}

struct error *report_from_fault(struct dump *dump, struct program *program,
                                const struct fault *fault, enum report_parts parts,
                                struct report **made)
{
    OWNED(report_free) struct report *report = NULL;
    OWNED(json_decref) json_t *rules = NULL;
    TRY(ALLOC(&report, 1) ?: library_rules_load(&rules));
    TRY(fill(report, dump, program, fault, rules, parts));
    *made = TAKE(report);
    return NULL;
}

struct step_tracing {
    const struct fault *fault;
    const json_t *rules;
    struct steps *steps;
};

static struct error *trace_steps(void *context, const struct trail *trail)
{
    const struct step_tracing *tracing = context;
    return steps_trace(tracing->fault, trail, (struct file_judge){library_has_file, tracing->rules},
                       tracing->steps);
}

static struct error *analyse(struct dump *dump, enum report_parts parts, struct report **made)
{
    OWNED(program_close) struct program *program = NULL;
    OWNED(report_free) struct report *report = NULL;
    OWNED(json_decref) json_t *rules = NULL;
    struct fault fault;
    TRY(ALLOC(&report, 1) ?: library_rules_load(&rules) ?: program_open(dump, &program));
    struct step_tracing tracing = {&fault, rules, &report->steps};
    TRY(fault_find_with(dump, program, (struct trail_visitor){trace_steps, &tracing}, &fault));
    TRY(fill(report, dump, program, &fault, rules, parts));
    *made = TAKE(report);
    return NULL;
}

struct error *report_from_dump(struct dump *dump, enum report_parts parts, struct report **made)
{
    return AVOIDING_HOLES(dump, analyse(dump, parts, made));
}

struct report *report_share(struct report *report)
{
    __atomic_fetch_add(&report->sharers, 1, __ATOMIC_RELAXED);
    return report;
}

void report_free(struct report *report)
{
    if (!report || __atomic_fetch_sub(&report->sharers, 1, __ATOMIC_ACQ_REL))
        return;
    origin_release(&report->origin);
    string_list_release(&report->notes);
    params_release(&report->params);
    arguments_release(&report->arguments);
    steps_release(&report->steps);
    source_lines_release(&report->source);
    locals_release(&report->locals);
    assertion_release(&report->assertion);
    string_list_release(&report->running);
    hang_release(&report->hang);
    string_pool_release(&report->strings);
    free(report->frames.items);
    free(report->param_buffers.items);
    free(report);
}
