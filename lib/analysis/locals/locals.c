#include "analysis/locals/locals.h"

#include "analysis/locals/local_value.h"
#include "analysis/stack/stack.h"
#include "code/dwarf/types.h"
#include "sass/instruction.h"

#include <dwarf.h>

/* A limit on the instructions examined to learn which registers still hold their variables. */
#define MOST_STEPS (UINT64_C(1) << 25)

#define SIZE_OF_A_ROW KIB(1)

struct collector {
    const struct thread_view *view;
    const struct position *position;
    locals *list;
    stack frames;
    real_frames unwound;
    size_t next_unwound;
    bool memory_changed, frames_replaced; /* since the error PC */
    uint64_t steps, size;
    struct buffer bytes, text;
};

static void collector_release(struct collector *collector)
{
    free(collector->frames.items);
    free(collector->unwound.items);
    buffer_release(&collector->bytes);
    buffer_release(&collector->text);
}

static struct error *take_text(struct collector *collector, char **text)
{
    collector->size += collector->text.size;
    return buffer_take_string(&collector->text, text);
}

static struct error *add_variable(struct collector *collector, struct frame_reader *reader,
                                  uint32_t frame, const struct debug_entry *variable)
{
    const struct debug_info *info = reader->location->module->debug_info;
    const struct debug_entry *declared = debug_info_origin(info, variable);
    const struct debug_entry *type = type_target(info, declared);
    const struct source_frame *source = &collector->frames.items[frame].source;
    if (!declared->name || collector->size > LIMIT_LOCALS_SIZE)
        return NULL;
    TRY(VECTOR_PUSH(collector->list, (struct local){frame}));
    struct local *local = &collector->list->items[collector->list->count - 1];
    struct buffer *text = &collector->text;
    collector->size += SIZE_OF_A_ROW;
    buffer_text(text, declared->name);
    TRY(take_text(collector, &local->name));
    buffer_text(text, source->function ?: "");
    TRY(source->function ? take_text(collector, &local->function) : NULL);
    type_spell(info, type, text);
    TRY(take_text(collector, &local->type));
    TRY(local_value_read(reader, variable, source->line, &collector->bytes));
    if (!collector->bytes.size)
        return NULL;
    type_spell_value(info, type, buffer_bytes(&collector->bytes), text);
    return take_text(collector, &local->value);
}

/* Adds the variables of a function or an inlined call, and of its blocks that the frame is in. */
static struct error *add_scope(struct collector *collector, struct frame_reader *reader,
                               uint32_t frame, const struct debug_entry *scope)
{
    DEBUG_EACH_CHILD (child, scope) {
        if (child->tag == DW_TAG_formal_parameter || child->tag == DW_TAG_variable)
            TRY(add_variable(collector, reader, frame, child));
        else if (child->tag == DW_TAG_lexical_block &&
                 debug_entry_holds(child, reader->location->address))
            TRY(add_scope(collector, reader, frame, child));
    }
    return NULL;
}

/* `scope` belongs to stack frame `frame`. Frames `first` to `frame - 1` were inlined into it. */
static struct error *add_scopes(struct collector *collector, struct frame_reader *reader,
                                uint32_t first, uint32_t frame, const struct debug_entry *scope)
{
    const struct debug_entry *call = debug_entry_inlined_at(scope, reader->location->address);
    if (call && frame > first)
        TRY(add_scopes(collector, reader, first, frame - 1, call));
    return add_scope(collector, reader, frame, scope);
}

static struct error *build_graph(const struct collector *collector, const struct location *location,
                                 struct write_graph *graph)
{
    const struct row *device = &collector->view->place.device;
    const unsigned architecture =
        sass_architecture(row_get(device, DEVICE_SM_MAJOR), row_get(device, DEVICE_SM_MINOR));
    return write_graph_build(location, architecture, graph);
}

/* Whether a caller may have made another call before the one that it is in now. */
static struct error *has_called_before(const struct collector *collector,
                                       const struct real_frame *caller, bool *called)
{
    SCOPED(write_graph_release) struct write_graph graph = {0};
    struct effects before;
    TRY(build_graph(collector, caller->location, &graph));
    TRY(write_graph_effects(&graph, 0, location_offset(caller->location, caller->pc - 1), &before));
    *called |= before.calls;
    return NULL;
}

/*
 * A thread keeps running after the instruction at the error PC. After a store it can run far: it
 * may return from the function and call it again, and the new frames say nothing about the fault.
 */
static struct error *account_for_running_on(struct collector *collector,
                                            struct frame_reader *reader)
{
    const uint64_t error_offset = location_offset(reader->location, collector->position->pc);
    collector->memory_changed = collector->frames_replaced = !reader->frame;
    if (!reader->frame)
        return NULL;
    TRY(write_graph_effects(&reader->graph, error_offset,
                            location_offset(reader->location, reader->frame->pc), &reader->since));
    if (!write_graph_waits_at(&reader->graph, error_offset))
        for (size_t i = collector->next_unwound; i < collector->unwound.count; i++)
            TRY(has_called_before(collector, &collector->unwound.items[i],
                                  &collector->frames_replaced));
    collector->memory_changed =
        reader->since.stores || reader->since.calls || collector->frames_replaced;
    return NULL;
}

/* The unwound frames may start deeper than the stack: in an assert's helper, or in a later call. */
static const struct real_frame *next_frame_of(struct collector *collector,
                                              const struct location *location)
{
    while (collector->next_unwound < collector->unwound.count) {
        const struct real_frame *frame = &collector->unwound.items[collector->next_unwound++];
        if (frame->location->function == location->function)
            return frame;
    }
    return NULL;
}

static void frame_reader_release(struct frame_reader *reader)
{
    write_graph_release(&reader->graph);
    free(reader->ranges.items);
}

/* Adds the variables of one real function, whose stack frames start at `first`. */
static struct error *add_function(struct collector *collector, const struct location *location,
                                  uint32_t first)
{
    SCOPED(frame_reader_release)
    struct frame_reader reader = {collector->view, location, next_frame_of(collector, location),
                                  .steps = &collector->steps};
    const struct symbol *function = location->function;
    const struct debug_entry *scope =
        function ? debug_info_function(location->module->debug_info, function->address) : NULL;
    const bool at_error_pc = !first && collector->position->exact;
    if (scope || at_error_pc)
        TRY(build_graph(collector, location, &reader.graph));
    if (at_error_pc)
        TRY(account_for_running_on(collector, &reader));
    if (!scope)
        return NULL;
    reader.since.stores = collector->memory_changed;
    if (collector->frames_replaced)
        reader.frame = NULL;
    TRY(error_ignore_malformed(
        register_map_read(&location->module->cubin, function, &reader.ranges)));
    return add_scopes(collector, &reader, first, first + (uint32_t)location->frames.count - 1,
                      scope);
}

static struct error *locate_frame(const struct collector *collector, uint32_t frame,
                                  const struct location **location)
{
    *location = collector->position->location;
    return frame ? program_locate(collector->view->program, &collector->view->place,
                                  collector->frames.items[frame].pc - 1, location)
                 : NULL;
}

/* Checks for DWARF first, so that an optimised program is not unwound and decoded in vain. */
static struct error *find_debug_info(const struct collector *collector, bool *found)
{
    const struct location *location;
    for (uint32_t frame = 0; !*found && frame < collector->frames.count;
         frame += (uint32_t)location->frames.count) {
        TRY(locate_frame(collector, frame, &location));
        *found = location->function &&
                 debug_info_function(location->module->debug_info, location->function->address);
    }
    return NULL;
}

struct error *locals_read(const struct thread_view *view, const struct position *position,
                          locals *list)
{
    if (!row_exists(&view->place.lane) || !position->location)
        return NULL;
    SCOPED(collector_release)
    struct collector collector = {view, position, list, .steps = MOST_STEPS};
    bool has_debug_info = false;
    TRY(stack_read_from(view->program, &view->place, position, &collector.frames));
    TRY(find_debug_info(&collector, &has_debug_info));
    if (!has_debug_info)
        return NULL;
    TRY(unwind(view, LIMIT_LOCALS_CALLS, &collector.unwound));
    for (uint32_t frame = 0, calls = 0;
         frame < collector.frames.count && calls < LIMIT_LOCALS_CALLS; calls++) {
        const struct location *location;
        TRY(locate_frame(&collector, frame, &location)
                ?: add_function(&collector, location, frame));
        frame += (uint32_t)location->frames.count;
    }
    return NULL;
}

void locals_release(locals *list)
{
    VECTOR_EACH (local, list) {
        free(local->function);
        free(local->name);
        free(local->type);
        free(local->value);
    }
    free(list->items);
    *list = (locals){0};
}
