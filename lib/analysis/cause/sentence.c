/* Puts a cause into words. Each clause after the first starts with "; " and is optional. */
#include "analysis/cause/cause.h"
#include "analysis/cause/thresholds.h"

static const char *place_of(const struct cause_input *input)
{
    return input->buffer.location
               ?: input->element.text[0] ? input->element.text
                                         : input->location.text;
}

/*
 * Whether the input can be shown as "name[i] = value": it must be a whole named element, whose type
 * can hold the signed value.
 */
static bool is_element(const struct cause_input *input)
{
    const struct element_type *type = input->buffer.type;
    if (!input->buffer.location)
        return input->element.text[0];
    return type && type->size == input->size && type->class != ELEMENT_REAL &&
           (type->class == ELEMENT_SIGNED || input->value >= 0);
}

/*
 * What a value looks like, or empty text. A -1 that the code treats as unsigned is described as
 * such.
 */
static struct short_text look_of(int64_t value, unsigned size, enum likeness likeness)
{
    if (likeness == LIKE_PADDING && value > 0)
        return short_printf("-1 as unsigned");
    return likeness ? likeness_describe(size == 4 ? sign_extend((uint64_t)value, 32) : value, size)
                    : (struct short_text){0};
}

static void describe_number(struct buffer *out, int64_t value, unsigned size,
                            enum likeness likeness)
{
    buffer_printf(out, "%" PRId64, value);
    if (likeness)
        buffer_printf(out, " (%s)", look_of(value, size, likeness).text);
}

/* Without a type, elements are counted by the width of the load: "element 43 of param:2". */
static void describe_source(struct buffer *out, const struct cause_input *input)
{
    const char *location = input->location.text, *plus = strrchr(location, '+');
    const uint64_t offset = input->address - input->pointer;
    if (place_of(input) == location && plus && input->pointer && offset % input->size == 0)
        buffer_printf(out, "element %" PRIu64 " of %.*s", offset / input->size,
                      (int)(plus - location), location);
    else
        buffer_printf(out, "a value read from %s", place_of(input));
}

static void describe_unknown_input(struct buffer *out, const struct cause_input *input)
{
    describe_source(out, input);
    if (input->history == INPUT_DOUBTED)
        buffer_printf(out, ", which may have changed since it was read: memory now holds %" PRId64,
                      input->now);
    else if (input->history == INPUT_OVERWRITTEN)
        buffer_text(out, ", which the kernel may have overwritten since");
    else
        buffer_text(out, ", which the dump lacks");
}

/*
 * Writes "5000, element 300 of param:1" or "index[300] = 5000". The second form gets parentheses if
 * it is a term of a sum.
 */
static void describe_input_as(struct buffer *out, const struct cause_input *input, int64_t value,
                              bool is_term)
{
    if (!input->known) {
        describe_unknown_input(out, input);
    } else if (is_element(input) && is_term) {
        buffer_printf(out, "(%s = %" PRId64 "%s%s)", place_of(input), value,
                      input->likeness ? ", " : "",
                      look_of(value, input->size, input->likeness).text);
    } else if (is_element(input)) {
        buffer_printf(out, "%s = ", place_of(input));
        describe_number(out, value, input->size, input->likeness);
    } else {
        describe_number(out, value, input->size, input->likeness);
        buffer_text(out, ", ");
        describe_source(out, input);
    }
    if (input->buffer.json && (input->buffer.freed || !input->buffer.name))
        buffer_printf(out, " (in %s)", input->buffer.phrase);
}

static void describe_input(struct buffer *out, const struct cause_input *input)
{
    describe_input_as(out, input, input->value, false);
}

static void describe_change(struct buffer *out, const struct cause *cause)
{
    for (const struct cause_input *input = cause->inputs;
         input < cause->inputs + cause->input_count; input++) {
        if (input->history != INPUT_CHANGED)
            continue;
        buffer_printf(out, "; the thread read %" PRId64, input->value);
        if (input != cause->inputs || !cause->blames_input)
            buffer_printf(out, " from %s", place_of(input));
        buffer_printf(out, ", but memory now holds %" PRId64 ": look for a race", input->now);
        return;
    }
    const bool lacks_a_load = cause->base.loaded || (cause->index.origin && !cause->index.known);
    if (cause->memory_has_changed && !cause->input_count && lacks_a_load)
        buffer_text(out, "; memory no longer holds what the warp read");
}

static void describe_start(struct buffer *out, const struct cause *cause)
{
    const struct cause_base *base = &cause->base;
    if (cause->space != SPACE_GLOBAL)
        buffer_printf(out, "%s memory", address_space_name(cause->space));
    else if (!base->known)
        buffer_text(out, "an unknown pointer");
    else if (base->buffer.name && base->buffer.at_start)
        buffer_text(out, base->buffer.name);
    else if (base->loaded || !base->location.text[0])
        buffer_printf(out, "0x%" PRIx64, base->value);
    else
        buffer_text(out, base->location.text);
    if (base->role.text[0])
        buffer_printf(out, " (%s)", base->role.text);
}

static bool names_index(const struct cause *cause)
{
    const bool at_fault = !cause->verdict || cause->verdict == VERDICT_BAD_INDEX ||
                          cause->verdict == VERDICT_MISALIGNED;
    return at_fault && cause->index.origin;
}

/* Describes a loaded index that is not among the inputs, because its own address is unknown. */
static void describe_unplaced_index(struct buffer *out, const struct cause_index *index)
{
    if (index->known)
        describe_number(out, index->value, index->size, index->likeness);
    buffer_printf(out, "%s value read %s%s", index->known ? ", a" : "an unknown",
                  index->table.text[0] ? "through " : "from memory", index->table.text);
}

static void describe_index(struct buffer *out, const struct cause *cause)
{
    const struct cause_index *index = &cause->index;
    buffer_text(out, index->scale ? " + " : " at an offset computed from ");
    if (index->scale && index->scale != 1)
        buffer_printf(out, "%" PRId64 " × ", index->scale);
    if (index->origin == INDEX_LOADED && !cause->blames_input) {
        describe_unplaced_index(out, index);
    } else if (index->origin == INDEX_LOADED) {
        describe_input_as(out, &cause->inputs[cause->stray_input], index->value, index->scale);
    } else {
        describe_number(out, index->value, index->size, index->likeness);
        buffer_text(out, ", an index that the kernel computed");
    }
    /* A remainder below the scale is only a position within the indexed row, so it is left out. */
    const uint64_t rest = (uint64_t)index->rest;
    if (index->scale && cause->has_offset && index->known &&
        rest >= magnitude((uint64_t)index->scale))
        buffer_printf(out, ", %s %" PRIu64 " byte%s", index->rest < 0 ? "minus" : "plus",
                      magnitude(rest), plural(magnitude(rest)));
    if (!index->known && index->likeness)
        buffer_text(out, "; -1 would lead here");
}

static void describe_box(struct buffer *out, const struct tensor_map *map)
{
    const unsigned count = tensor_map_coordinate_count(map), first = map->takes_rows;
    buffer_text(out, ", through a tensor map");
    if (!count)
        return;
    if (map->takes_rows)
        buffer_printf(out, " at column %" PRId64 " of rows", map->coordinates[0]);
    else
        buffer_text(out, " at coordinates");
    for (unsigned i = first; i < count; i++)
        buffer_printf(out, "%s%" PRId64, i == first ? " (" : ",", map->coordinates[i]);
    buffer_text(out, ")");
}

static void describe_address(struct buffer *out, const struct cause *cause)
{
    const struct cause_base *base = &cause->base;
    const char *read_from = base->loaded_from.location
                                ?: base->element.text[0] ? base->element.text
                                                         : base->location.text;
    describe_start(out, cause);
    if (names_index(cause))
        describe_index(out, cause);
    else if (!cause->has_offset)
        buffer_text(out, " at an unknown offset");
    else if (cause->offset)
        buffer_printf(out, " %c %" PRIu64, cause->offset < 0 ? '-' : '+',
                      magnitude((uint64_t)cause->offset));
    if (cause->tensor_map.rank)
        describe_box(out, &cause->tensor_map);
    if (base->loaded)
        buffer_printf(out, ", through a pointer read from %s", read_from[0] ? read_from : "memory");
}

static void describe_wrap(struct buffer *out, const struct cause *cause)
{
    const struct wrap *wrap = &cause->wrap;
    buffer_printf(out, "; %" PRId64, wrap->left);
    if (wrap->factor != 1)
        buffer_printf(out, " × %" PRId64, wrap->factor);
    if (wrap->added)
        buffer_printf(out, " %c %" PRIu64, wrap->added < 0 ? '-' : '+',
                      magnitude((uint64_t)wrap->added));
    buffer_printf(out, " overflowed 32 bits: in 64 bits the offset is %" PRId64, wrap->offset);
}

static void describe_bad_pointer(struct buffer *out, const struct cause *cause)
{
    buffer_text(out, "; the pointer itself points to no memory");
    if (cause->evidence == POINTER_FAULTS_IN_OTHER_WARP)
        buffer_text(out, ", as another warp faulted right at it");
    else if (cause->evidence == POINTER_FAULTS_EVERYWHERE)
        buffer_text(out, ", as every SM faulted at once");
}

static void describe_overrun(struct buffer *out, const struct cause *cause)
{
    buffer_text(out, "; that is past the end of ");
    if (cause->space != SPACE_GLOBAL)
        buffer_text(out, "the block's shared memory");
    else if (cause->evidence == POINTER_IN_LIVE_BUFFER)
        buffer_printf(out, "its buffer, which ends after %" PRIu64 " bytes", cause->buffer_bytes);
    else
        buffer_text(out, "the memory that the pointer points into");
}

static void describe_verdict(struct buffer *out, const struct cause *cause)
{
    if (cause->verdict == VERDICT_NULL_POINTER)
        buffer_text(out, "; the pointer is null");
    else if (cause->verdict == VERDICT_BAD_POINTER)
        describe_bad_pointer(out, cause);
    else if (cause->verdict == VERDICT_OVERRUN)
        describe_overrun(out, cause);
    else if (cause->verdict == VERDICT_MISALIGNED && !cause->size)
        buffer_text(out, "; the address is misaligned");
    else if (cause->verdict == VERDICT_MISALIGNED)
        buffer_printf(out, "; the address must be a multiple of %u", cause->size);
    else if (cause->verdict == VERDICT_OVERFLOW || (!cause->verdict && cause->wrap.found))
        describe_wrap(out, cause);
    if (cause->evidence == POINTER_USED_EARLIER)
        buffer_text(out, "; an earlier load through the pointer succeeded");
    else if (cause->evidence == POINTER_USED_BY_OTHERS)
        buffer_text(out, "; other blocks used the pointer without a fault");
}

/* What to capture next time; NULL if nothing would help. */
static const char *advice_for(const struct cause *cause)
{
    const bool in_pool = cause->base.value >= POOLS_START && cause->base.value < POOLS_END;
    const bool lacks_a_value = !cause->has_offset || (cause->index.origin && !cause->index.known);
    /* A dump never holds a pool's memory, but may hold the index that leads into it. */
    const bool by_memory = cause->base.capture == CAPTURE_UNKNOWN && (!in_pool || lacks_a_value);
    const bool by_buffers = !lacks_a_value && !cause->base.buffer.json &&
                            (cause->open & verdict_bit(VERDICT_BAD_POINTER) || cause->wrap.found);
    return by_memory && by_buffers ? "a dump with global memory, or a buffers file,"
           : by_memory             ? "a dump with global memory"
           : by_buffers            ? "a buffers file"
                                   : NULL;
}

static void describe_alternatives(struct buffer *out, const struct cause *cause)
{
    static const char *const clauses[] = {
        [VERDICT_NULL_POINTER] = "the pointer is null",
        [VERDICT_BAD_POINTER] = "the pointer is stale or wrong",
        [VERDICT_OVERRUN] = "the buffer is too short",
        [VERDICT_BAD_INDEX] = "the index is bad",
        [VERDICT_OVERFLOW] = "the offset needs 64 bits",
    };
    const verdict_set open = cause_alternatives(cause);
    const char *before = "; either ";
    for (enum verdict verdict = 0; verdict < COUNT_OF(clauses); verdict++) {
        if (open & verdict_bit(verdict)) {
            buffer_printf(out, "%s%s", before, clauses[verdict]);
            before = ", or ";
        }
    }
    if (open && advice_for(cause))
        buffer_printf(out, "; %s would tell which", advice_for(cause));
}

static void describe_spread(struct buffer *out, const struct spread *spread)
{
    if (spread->bad_lanes > 1)
        buffer_printf(out, "; %u of the warp's %u lanes are bad", spread->bad_lanes, spread->lanes);
    else if (spread->bad_lanes && spread->lanes > 1 && !spread->neighbours)
        buffer_text(out, "; the warp's other lanes are in order");
    if (spread->bad_neighbours)
        buffer_printf(out, "; %u of its %u neighbours in memory %s bad too", spread->bad_neighbours,
                      spread->neighbours, spread->bad_neighbours == 1 ? "is" : "are");
    else if (spread->neighbours && spread->least == spread->most)
        buffer_printf(out, "; its neighbours are all %" PRId64, spread->least);
    else if (spread->neighbours)
        buffer_printf(out, "; its neighbours are %" PRId64 " to %" PRId64, spread->least,
                      spread->most);
}

/* If several indexes that look ordinary all lead astray, they may all be valid. */
static void describe_doubt(struct buffer *out, const struct cause *cause)
{
    const struct cause_index *index = &cause->index;
    if (cause->spread.bad_neighbours > 1 && index->value > 0 && index->value < LARGEST_USUAL_INDEX)
        buffer_text(out, ", so check the buffer's size and the stride as well");
}

/*
 * An address that ran off its buffer may lie in another by chance, so the pointer's buffer is named
 * first.
 */
static void describe_buffer(struct buffer *out, const struct cause *cause)
{
    const struct buffer_mention *base = &cause->base.buffer, *accessed = &cause->accessed;
    const bool same = base->json && accessed->json && strcmp(base->phrase, accessed->phrase) == 0;
    const bool named_already = base->name && base->at_start && !base->freed;
    if (base->json && !same && !named_already)
        buffer_printf(out, "; the pointer points into %s", base->phrase);
    if (accessed->json)
        buffer_printf(out, "; the address lies in %s", accessed->phrase);
}

static void describe_access(struct buffer *out, const struct cause *cause)
{
    static const char *const verbs[] = {
        [ACTION_LOAD] = "loads from", [ACTION_STORE] = "stores to", [ACTION_ATOMIC] = "updates"};
    buffer_printf(out, "%s ", verbs[cause->action]);
    if (cause->is_untraced)
        buffer_printf(out, "0x%" PRIx64 ", which could not be traced to a pointer",
                      cause->untraced_address);
    else
        describe_address(out, cause);
    describe_verdict(out, cause);
    describe_change(out, cause);
    if (cause->verdict == VERDICT_BAD_INDEX) {
        describe_spread(out, &cause->spread);
        describe_doubt(out, cause);
    }
    describe_buffer(out, cause);
    describe_alternatives(out, cause);
}

static void describe_jump(struct buffer *out, const struct cause *cause)
{
    if (cause->base.known)
        buffer_printf(out, "jumps to 0x%" PRIx64, cause->base.value);
    else
        buffer_text(out, "jumps to an unknown address");
    if (cause->input_count && cause->inputs[0].known && !cause->inputs[0].value) {
        buffer_printf(out, ", through a null pointer read from %s", place_of(&cause->inputs[0]));
    } else if (cause->input_count) {
        buffer_text(out, ", an address computed from ");
        describe_input(out, &cause->inputs[0]);
    } else if (cause->base.location.text[0]) {
        buffer_printf(out, ", which is %s", cause->base.location.text);
    }
    describe_change(out, cause);
}

static void describe_check(struct buffer *out, const struct cause *cause)
{
    if (!cause->input_count) {
        buffer_text(out, "the check fails on a value that could not be traced to memory");
        return;
    }
    buffer_text(out, cause->blames_input ? "the check fails on " : "the check involves ");
    describe_input(out, &cause->inputs[cause->stray_input]);
    describe_change(out, cause);
}

void cause_describe(const struct cause *cause, struct buffer *out)
{
    if (cause->stray_input) {
        describe_input(out, &cause->inputs[0]);
        buffer_text(out, is_element(&cause->inputs[0]) ? "" : ",");
        buffer_text(out, " led to a read outside a buffer; as a result, ");
        buffer_text(out, cause->action == ACTION_CHECK ? "" : "the thread ");
    }
    if (cause->verdict == VERDICT_TIMEOUT)
        timeout_describe(&cause->timeout, out);
    else if (cause->verdict == VERDICT_STACK_OVERFLOW)
        buffer_text(out, "the thread ran out of stack; look for a recursion that goes too deep, or "
                         "raise cudaLimitStackSize");
    else if (cause->action == ACTION_JUMP)
        describe_jump(out, cause);
    else if (cause->action == ACTION_CHECK)
        describe_check(out, cause);
    else
        describe_access(out, cause);
}
