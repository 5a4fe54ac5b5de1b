#include "report/json.h"

#include "base/emit.h"
#include "dump/metadata.h"
#include "report/hang.h"
#include "report/json_cause.h"

#define SUMMARY_SCHEMA 1

void frame_emit_members(struct buffer *out, const struct source_frame *frame)
{
    emit_string(out, "function", frame->function);
    emit_string(out, "file", frame->file);
    EMIT_IF(frame->line, emit_uint, out, "line", frame->line);
    emit_bool(out, "inlined", frame->inlined);
}

void stack_emit(struct buffer *out, const stack *frames)
{
    emit_array(out, "frames");
    VECTOR_EACH (frame, frames) {
        emit_object(out, NULL);
        frame_emit_members(out, &frame->source);
        emit_object_end(out);
    }
    emit_array_end(out);
}

void param_emit_members(struct buffer *out, const struct param *param)
{
    emit_uint(out, "ordinal", param->ordinal);
    emit_string(out, "name", param->name);
    emit_string(out, "type", param->type);
    emit_uint(out, "size", param->size);
    emit_string(out, "value", param->value);
}

#define EMIT_OPTIONAL(emit, out, key, optional) \
    EMIT_IF((optional).known, emit, out, key, (optional).value)

static void emit_what(struct buffer *out, const struct report *report)
{
    const struct launch_size *launch = &report->launch;
    emit_string(out, "kind", crash_kind_name(report->kind));
    emit_string(out, "exception", report->exception);
    emit_nonempty(out, "signature", report->signature.text);
    emit_nonempty(out, "site", report->site.text);
    emit_nonempty(out, "family", report->family.text);
    emit_string(out, "kernel", report->kernel);
    emit_string(out, "kernel_symbol", report->kernel_symbol);
    emit_string(out, "kernel_short", report->kernel_short);
    emit_string(out, "library", report->library);
    emit_nonempty(out, "collective", report->collective.name.text);
    EMIT_OPTIONAL(emit_address, out, "module", report->module);
    EMIT_IF(launch->has_grid, emit_triple, out, "grid_dim", launch->grid);
    EMIT_IF(launch->has_block, emit_triple, out, "block_dim", launch->block);
}

static void emit_where(struct buffer *out, const struct report *report)
{
    EMIT_OPTIONAL(emit_address, out, "pc", report->pc);
    EMIT_OPTIONAL(emit_uint, out, "pc_offset", report->pc_offset);
    EMIT_IF(report->pc.known, emit_bool, out, "pc_exact", report->pc_exact);
    stack_emit(out, &report->frames);
}

static void emit_who(struct buffer *out, const struct report *report)
{
    const struct report_thread *thread = &report->thread;
    const bool counted = report->kind != CRASH_UNKNOWN;
    EMIT_OPTIONAL(emit_triple, out, "block", thread->block);
    EMIT_OPTIONAL(emit_triple, out, "thread", thread->thread);
    emit_string(out, "thread_basis", thread_basis_name(thread->basis));
    EMIT_IF(report->address_space, emit_address, out, "address", report->address);
    emit_string(out, "address_space", address_space_name(report->address_space));
    EMIT_OPTIONAL(emit_uint, out, "device", thread->device);
    EMIT_OPTIONAL(emit_uint, out, "sm", thread->sm);
    EMIT_OPTIONAL(emit_uint, out, "warp", thread->warp);
    EMIT_OPTIONAL(emit_uint, out, "lane", thread->lane);
    EMIT_IF(counted, emit_uint, out, "faulting_warps", report->faulting_warps);
    EMIT_IF(counted, emit_uint, out, "faulting_devices", report->faulting_devices);
}

static void emit_assertion(struct buffer *out, const struct assertion *assertion)
{
    if (!assertion->expression) {
        emit_null(out, "assert");
        return;
    }
    emit_object(out, "assert");
    emit_string(out, "expression", assertion->expression);
    emit_string(out, "file", assertion->file);
    emit_uint(out, "line", assertion->line);
    emit_string(out, "function", assertion->function);
    emit_object_end(out);
}

static void emit_params(struct buffer *out, const struct report *report)
{
    if (!params_are_whole(&report->params) && report->kind != CRASH_IDLE) {
        emit_null(out, "params");
        return;
    }
    emit_array(out, "params");
    VECTOR_EACH (param, &report->params.list) {
        emit_object(out, NULL);
        param_emit_members(out, param);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_param_buffers(struct buffer *out, const struct report *report)
{
    emit_array(out, "param_buffers");
    VECTOR_EACH (pointer, &report->param_buffers) {
        emit_object(out, NULL);
        emit_uint(out, "ordinal", pointer->ordinal);
        emit_string(out, "location", pointer->location.text);
        buffer_mention_emit(out, "buffer", &pointer->buffer);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_origin(struct buffer *out, const struct origin *origin)
{
    emit_string(out, "gpu", origin->gpu);
    emit_string(out, "arch", origin->arch);
    emit_nonempty(out, "driver", origin->driver.text);
    emit_nonempty(out, "time", origin->date.text);
    emit_array(out, "omitted");
    for (size_t i = 0; i < COUNT_OF(omission_names); i++)
        if (origin->omitted & omission_names[i].bit)
            emit_string(out, NULL, omission_names[i].name);
    emit_array_end(out);
    labels_emit(out, "labels", &origin->labels);
}

void summary_emit_members(struct buffer *out, const char *operand, const struct report *report)
{
    emit_uint(out, "schema", SUMMARY_SCHEMA);
    emit_string(out, "dump", operand);
    emit_string(out, "status", report->status);
    emit_string(out, "error", report->problem);
    emit_what(out, report);
    emit_where(out, report);
    emit_who(out, report);
    cause_emit_members(out, &report->diagnosis, &report->steps);
    emit_string(out, "exception_message", report->exception_message);
    emit_assertion(out, &report->assertion);
    emit_params(out, report);
    emit_param_buffers(out, report);
    emit_string(out, "launched_at", report->launched_at);
    emit_array(out, "running_kernels");
    VECTOR_EACH (kernel, &report->running)
        emit_string(out, NULL, *kernel);
    emit_array_end(out);
    hang_emit(out, "hang", report);
    lasting_waits_emit(out, "waits", report);
    emit_origin(out, &report->origin);
}

void summary_emit(struct buffer *out, const char *operand, const struct report *report)
{
    emit_object(out, NULL);
    summary_emit_members(out, operand, report);
    emit_object_end(out);
}

void summary_emit_unreadable(struct buffer *out, const char *operand, const char *reason)
{
    summary_emit(out, operand, &(struct report){.status = "unreadable", .problem = reason});
}
