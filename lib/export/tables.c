#include "export/tables.h"

#include "analysis/cause/fault.h"
#include "analysis/locals/locals.h"
#include "base/emit.h"
#include "buffers/file.h"
#include "buffers/gather.h"
#include "buffers/print.h"
#include "export/listing.h"
#include "report/hang.h"
#include "report/json.h"

struct flat_walk {
    struct recorder *recorder;
    enum kind kind;
};

static void begin_line(const struct recorder *recorder)
{
    emit_object(recorder->out, NULL);
    emit_string(recorder->out, "dump", recorder->operand);
    emit_string(recorder->out, "status", dump_status_name(recorder->dump));
}

static struct error *end_line(const struct recorder *recorder)
{
    emit_line_end(recorder->out);
    return printer_drain(recorder->printer);
}

/* Emits the join keys of the place's row of `kind` and of its ancestors. */
static struct error *record_keys(struct recorder *recorder, enum kind kind, struct place *place)
{
    static const struct {
        enum kind kind;
        enum field_id field;
    } keys[] = {
        {KIND_DEVICES, DEVICE_ID}, {KIND_CONTEXTS, CONTEXT_ID}, {KIND_GRIDS, GRID_ID},
        {KIND_SMS, SM_ID},         {KIND_BLOCKS, BLOCK_GRID},   {KIND_BLOCKS, BLOCK_INDEX},
        {KIND_WARPS, WARP_ID},     {KIND_LANES, LANE_ID},       {KIND_LANES, LANE_THREAD},
    };
    if (kind == KIND_NONE)
        return NULL;
    TRY(record_keys(recorder, kinds[kind].parent, place));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].kind == kind)
            TRY(record_field(recorder, place_row(place, kind),
                             recorder->dump->layout->known[keys[i].field]));
    return NULL;
}

static struct error *print_row(void *context, struct place *place)
{
    const struct flat_walk *walk = context;
    if (row_is_blank(place_row(place, walk->kind)))
        return NULL;
    begin_line(walk->recorder);
    TRY(record_keys(walk->recorder, kinds[walk->kind].parent, place));
    return record_row(walk->recorder, walk->kind, place) ?: end_line(walk->recorder);
}

static struct error *print_rows(struct recorder *recorder, enum kind kind)
{
    return dump_walk(recorder->dump, kind, print_row, &(struct flat_walk){recorder, kind});
}

/* Visits all lanes, or only those of the block or the thread that the user chose. */
static struct error *walk_chosen_lanes(struct recorder *recorder, place_visitor *visit,
                                       void *context)
{
    const struct thread_choice *choice = &recorder->choice;
    struct fault fault;
    if (!choice->has_block && !choice->has_thread)
        return dump_walk(recorder->dump, KIND_LANES, visit, context);
    TRY(fault_locate(recorder->dump, recorder->program, &fault));
    TRY(place_choose_thread(recorder->dump, choice, &fault.place));
    return choice->has_thread
               ? visit(context, &fault.place)
               : place_walk(recorder->dump, &fault.place, KIND_BLOCKS, KIND_LANES, visit, context);
}

static struct error *print_lanes(struct recorder *recorder, enum kind kind)
{
    return walk_chosen_lanes(recorder, print_row, &(struct flat_walk){recorder, kind});
}

static struct error *print_section(void *context, const struct listed_section *listed)
{
    const struct recorder *recorder = context;
    listing_emit_line(recorder->out, recorder->operand, recorder->dump, listed);
    return printer_drain(recorder->printer);
}

static struct error *print_sections(struct recorder *recorder, enum kind kind)
{
    return listing_walk(recorder->dump, print_section, recorder);
}

static struct error *print_region(void *recorder, const struct section *section)
{
    if (!section->usable || !kind_is_region(section->kind))
        return NULL;
    begin_line(recorder);
    record_region(recorder, section);
    return end_line(recorder);
}

static struct error *print_regions(struct recorder *recorder, enum kind kind)
{
    return dump_each_section(recorder->dump, print_region, recorder);
}

static struct error *print_lane_frames(void *recorder, struct place *place)
{
    TRY(recorder_read_stack(recorder, place));
    for (size_t i = 0; i < ((struct recorder *)recorder)->frames.count; i++) {
        begin_line(recorder);
        TRY(record_keys(recorder, KIND_LANES, place));
        record_frame(recorder, i);
        TRY(end_line(recorder));
    }
    return NULL;
}

static struct error *print_frames(struct recorder *recorder, enum kind kind)
{
    return walk_chosen_lanes(recorder, print_lane_frames, recorder);
}

static struct error *print_grid_params(void *context, struct place *place)
{
    struct recorder *recorder = context;
    SCOPED(params_release) struct params params = {0};
    TRY(params_read(recorder->program, place, &params));
    VECTOR_EACH (param, &params.list) {
        if (!param->value || param->removed)
            continue;
        begin_line(recorder);
        TRY(record_keys(recorder, KIND_GRIDS, place) ?: record_kernel(recorder, place));
        param_emit_members(recorder->out, param);
        emit_uint(recorder->out, "offset", param->offset);
        emit_hex(recorder->out, "bytes", param->bytes);
        TRY(end_line(recorder));
    }
    return NULL;
}

static struct error *print_params(struct recorder *recorder, enum kind kind)
{
    return dump_walk(recorder->dump, KIND_GRIDS, print_grid_params, recorder);
}

static struct error *print_stacks(struct recorder *recorder, enum kind kind)
{
    SCOPED(stack_groups_release) stack_groups groups = {0};
    TRY(stacks_group(recorder->dump, recorder->program, &groups));
    VECTOR_EACH (group, &groups) {
        begin_line(recorder);
        emit_string(recorder->out, "kernel", group->kernel);
        emit_uint(recorder->out, "threads", group->threads);
        stack_emit(recorder->out, &group->frames);
        emit_uint(recorder->out, "device", group->device);
        emit_triple(recorder->out, "block", group->block);
        emit_triple(recorder->out, "thread", group->thread);
        TRY(end_line(recorder));
    }
    return NULL;
}

/* A walk that meets a hole in memory starts again, and must not print any block twice. */
struct waits_printer {
    struct recorder *recorder;
    uint64_t visited, printed; /* blocks */
};

static struct error *print_block_waits(void *context, const struct block_waits *block)
{
    struct waits_printer *printer = context;
    if (printer->visited++ < printer->printed)
        return NULL;
    printer->printed++;
    struct recorder *recorder = printer->recorder;
    const struct field *const *fields = recorder->dump->layout->known;
    VECTOR_EACH (wait, &block->waits) {
        begin_line(recorder);
        TRY(record_field(recorder, &block->place->device, fields[DEVICE_ID]));
        TRY(record_field(recorder, &block->place->block, fields[BLOCK_GRID]));
        emit_string(recorder->out, "kernel", block->kernel);
        TRY(record_field(recorder, &block->place->block, fields[BLOCK_INDEX]));
        TRY(wait_emit_members(recorder->out, block, wait) ?: end_line(recorder));
    }
    return NULL;
}

static struct error *print_remaining_waits(struct waits_printer *printer)
{
    printer->visited = 0;
    return waits_walk(printer->recorder->program, print_block_waits, printer);
}

static struct error *print_waits(struct recorder *recorder, enum kind kind)
{
    struct waits_printer printer = {recorder};
    return AVOIDING_HOLES(recorder->dump, print_remaining_waits(&printer));
}

static struct error *read_locals_anew(const struct thread_view *view,
                                      const struct position *position, locals *list)
{
    locals_release(list);
    *list = (locals){0};
    return locals_read(view, position, list);
}

static struct error *print_locals(struct recorder *recorder, enum kind kind)
{
    struct fault fault;
    struct position position = {0};
    SCOPED(thread_view_release) struct thread_view view = {0};
    SCOPED(locals_release) locals list = {0};
    TRY(AVOIDING_HOLES(recorder->dump, fault_find(recorder->dump, recorder->program, &fault)));
    TRY(place_choose_thread(recorder->dump, &recorder->choice, &fault.place));
    if (row_exists(&fault.place.lane))
        TRY(position_of_lane(recorder->program, &fault.place, &position));
    TRY(thread_view_open(recorder->program, &fault.place, &view));
    TRY(AVOIDING_HOLES(recorder->dump, read_locals_anew(&view, &position, &list)));
    if (!list.count)
        dump_note(recorder->dump, position.location
                                      ? "no variables are described here; they need a -G build"
                                      : "it holds no thread whose variables could be shown");
    VECTOR_EACH (local, &list) {
        begin_line(recorder);
        TRY(record_keys(recorder, KIND_LANES, &fault.place));
        emit_uint(recorder->out, "frame", local->frame);
        emit_string(recorder->out, "function", local->function);
        emit_string(recorder->out, "name", local->name);
        emit_string(recorder->out, "type", local->type);
        emit_string(recorder->out, "value", local->value);
        TRY(end_line(recorder));
    }
    return NULL;
}

static struct error *print_buffers(struct recorder *recorder, enum kind kind)
{
    SCOPED(buffer_list_release) struct buffer_list list = {0};
    TRY(buffer_list_open(recorder->dump, recorder->operand, recorder->buffers_file, &list));
    VECTOR_EACH (buffer, &list.buffers) {
        begin_line(recorder);
        gpu_buffer_emit_members(recorder->out, buffer);
        emit_bool(recorder->out, "captured",
                  span_is_captured(recorder->dump, gpu_buffer_span(buffer)));
        TRY(end_line(recorder));
    }
    return NULL;
}

const struct flat_table flat_tables[] = {
    {"sections", print_sections},
    {"regions", print_regions, .few_rows = true},
    {"devices", print_rows, KIND_DEVICES, .few_rows = true},
    {"contexts", print_rows, KIND_CONTEXTS, .few_rows = true},
    {"modules", print_rows, KIND_MODULES, .few_rows = true},
    {"grids", print_rows, KIND_GRIDS, .few_rows = true},
    {"constbanks", print_rows, KIND_BANKS, .few_rows = true},
    {"sms", print_rows, KIND_SMS},
    {"blocks", print_rows, KIND_BLOCKS},
    {"warps", print_rows, KIND_WARPS},
    {"lanes", print_lanes, KIND_LANES, .takes_thread = true},
    {"backtraces", print_rows, KIND_BACKTRACE},
    {"frames", print_frames, .takes_thread = true},
    {"locals", print_locals, .few_rows = true, .takes_thread = true},
    {"params", print_params, .few_rows = true},
    {"stacks", print_stacks, .few_rows = true},
    {"buffers", print_buffers},
    {"waits", print_waits},
    {0},
};
