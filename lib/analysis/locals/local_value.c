#include "analysis/locals/local_value.h"

#include "code/dwarf/location.h"
#include "code/dwarf/types.h"
#include "sass/instruction.h"

#define WORD_SIZE ((size_t)4)
#define LARGEST_VALUE KIB(64)

/* The ranges of one PTX register, of which `chosen` is being tried. */
struct candidate {
    const struct register_range *first, *end, *chosen;
    uint64_t *steps;
};

static bool writer_is_in_range(const void *context, uint32_t offset)
{
    const struct candidate *candidate = context;
    const struct register_range *chosen = candidate->chosen;
    *candidate->steps -= min_u64(*candidate->steps, (uint64_t)(candidate->end - candidate->first));
    for (const struct register_range *range = candidate->first; range < candidate->end; range++)
        if (range->word == chosen->word && range->number == chosen->number &&
            offset >= range->start && offset < range->end)
            return true;
    return false;
}

/*
 * The compiler extends a range past the value's last use, ignoring calls and loops. So the register
 * is trusted only if every instruction that may have written it last also lies in one of the
 * value's ranges.
 */
static bool still_holds(struct frame_reader *reader, const struct candidate *candidate)
{
    const struct register_range *range = candidate->chosen;
    const uint64_t offset = location_offset(reader->location, reader->location->address);
    return offset >= range->start && offset - offset % SASS_SIZE <= range->end &&
           reader->frame->known[range->number] &&
           effects_keep_register(&reader->since, range->number) &&
           write_graph_all_writers(&reader->graph, range->number, offset, writer_is_in_range,
                                   candidate, reader->steps);
}

static bool read_word(struct frame_reader *reader, struct candidate *candidate, uint32_t word,
                      size_t size, struct buffer *bytes)
{
    for (candidate->chosen = candidate->first; candidate->chosen < candidate->end && *reader->steps;
         candidate->chosen++) {
        const struct register_range *range = candidate->chosen;
        --*reader->steps;
        if (range->word == word && size <= range->size && still_holds(reader, candidate)) {
            buffer_uint(bytes, reader->frame->registers[range->number] >> 8 * range->first_byte,
                        size);
            return true;
        }
    }
    return false;
}

static void read_ptx_register(struct frame_reader *reader, uint64_t name, size_t size,
                              struct buffer *bytes)
{
    const register_map *ranges = &reader->ranges;
    if (!reader->frame || !name || !ranges->count)
        return;
    struct candidate candidate = {ranges->items + VECTOR_RANK(ranges, name, name - 1),
                                  ranges->items + VECTOR_RANK(ranges, name, name),
                                  .steps = reader->steps};
    for (uint32_t word = 0; word * WORD_SIZE < size; word++) {
        if (!read_word(reader, &candidate, word, min_u64(size - word * WORD_SIZE, WORD_SIZE),
                       bytes)) {
            bytes->size = 0;
            return;
        }
    }
}

static struct error *read_memory(const struct frame_reader *reader, enum address_space space,
                                 uint64_t address, size_t size, struct buffer *bytes)
{
    struct extent found;
    if (reader->since.stores)
        return NULL;
    TRY(thread_view_find(reader->view, space, address, &found));
    return found.size < size ? NULL
                             : source_load(reader->view->dump->cache, found.offset, size, bytes);
}

static void read_parameters(const struct frame_reader *reader, uint64_t bank_offset, size_t size,
                            struct buffer *bytes)
{
    const struct thread_view *view = reader->view;
    const uint64_t offset = bank_offset - row_get(&view->place.grid, GRID_PARAMS_OFFSET);
    if (reader->location->function->is_kernel && params_hold(&view->params, offset, size))
        buffer_append(bytes, view->params.block.data + offset, size);
}

/*
 * nvcc makes a location last until the next one begins, in address order. A location that begins on
 * one side of a branch therefore extends past the join, where it is wrong for threads that came
 * from the other side.
 */
static bool applies(struct frame_reader *reader, const struct variable_location *where)
{
    const struct location *location = reader->location;
    return !where->end ||
           write_graph_enters_only_at(&reader->graph, location_offset(location, where->start),
                                      location_offset(location, where->end),
                                      location_offset(location, location->address), reader->steps);
}

struct error *local_value_read(struct frame_reader *reader, const struct debug_entry *variable,
                               uint32_t line, struct buffer *bytes)
{
    struct module *module = reader->location->module;
    const struct debug_info *info = module->debug_info;
    const struct debug_entry *declared = debug_info_origin(info, variable);
    const uint64_t size = type_size(info, type_target(info, declared));
    struct variable_location where;
    bytes->size = 0;
    if (!size || size > LARGEST_VALUE)
        return NULL;
    TRY(error_ignore_malformed(
        variable_locate(&module->cubin, variable, reader->location->address, &where)));
    if (!applies(reader, &where))
        return NULL;
    /* A stack slot holds stale bytes until the line that declares its variable has finished. */
    const bool on_stack = reader->frame && reader->frame->has_base && line > declared->line;
    if (where.home == HOME_CONSTANT && size <= sizeof where.number)
        buffer_uint(bytes, where.number, size);
    else if (where.home == HOME_PTX_REGISTER)
        read_ptx_register(reader, where.number, size, bytes);
    else if (where.home == HOME_PARAMETERS)
        read_parameters(reader, where.number, size, bytes);
    else if (where.home == HOME_STACK && on_stack)
        TRY(read_memory(reader, SPACE_LOCAL, (uint32_t)(reader->frame->base + where.number), size,
                        bytes));
    else if (where.home == HOME_SHARED || where.home == HOME_GLOBAL)
        TRY(read_memory(reader, where.home == HOME_SHARED ? SPACE_SHARED : SPACE_GLOBAL,
                        where.number, size, bytes));
    return buffer_check(bytes);
}
