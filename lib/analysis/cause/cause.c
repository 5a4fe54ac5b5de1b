#include "analysis/cause/cause.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        NULL,       "null_pointer", "bad_pointer",  "overrun",        "bad_index",
        "overflow", "misaligned",   "failed_check", "stack_overflow", "timeout"};
    return names[verdict];
}

const char *action_name(enum action action)
{
    static const char *const names[] = {NULL, "load", "store", "atomic", "jump", NULL};
    return names[action];
}

static void describe_term(struct buffer *out, int64_t term)
{
    buffer_printf(out, " %c %" PRIu64, term < 0 ? '-' : '+', magnitude((uint64_t)term));
}

/* Whether the value, which is signed, is also that of a whole element of a named buffer. */
static bool is_element(const struct cause_input *input)
{
    const struct element_type *type = input->buffer.type;
    return input->buffer.location && type && type->size == input->size &&
           type->class != ELEMENT_REAL && (type->class == ELEMENT_SIGNED || input->value >= 0);
}

/* "5000, a value read from param:1+2400", or "index[300] = 5000". */
static void describe_input(const struct cause_input *input, struct buffer *out)
{
    const char *location = input->buffer.location ?: input->location.text;
    if (!input->known)
        buffer_printf(out, "a value read from %s, which the dump lacks", location);
    else if (is_element(input))
        buffer_printf(out, "%s = %" PRId64, location, input->value);
    else
        buffer_printf(out, "%" PRId64 ", a value read from %s", input->value, location);
    if (input->buffer.json && (input->buffer.freed || !input->buffer.name))
        buffer_printf(out, " (in %s)", input->buffer.phrase);
}

/* An address that ran off its buffer may lie in another by chance, so the pointer's comes first. */
static void describe_buffer(const struct cause *cause, struct buffer *out)
{
    const struct buffer_mention *base = &cause->base.buffer, *accessed = &cause->accessed;
    const bool same = base->json && accessed->json && strcmp(base->phrase, accessed->phrase) == 0;
    const bool named_already = base->name && base->at_start && !base->freed;
    if (base->json && !same && !named_already)
        buffer_printf(out, "; the pointer points into %s", base->phrase);
    if (accessed->json)
        buffer_printf(out, "; the address lies in %s", accessed->phrase);
}

static void describe_start(const struct cause *cause, struct buffer *out)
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
}

static void describe_index(const struct cause *cause, struct buffer *out)
{
    const struct cause_input *input = &cause->inputs[0];
    buffer_text(out, cause->scale ? " + " : " at an offset computed from ");
    if (cause->scale && cause->scale != 1)
        buffer_printf(out, "%" PRId64 " × ", cause->scale);
    describe_input(input, out);
    const uint64_t rest = (uint64_t)cause->offset - (uint64_t)cause->scale * (uint64_t)input->value;
    /* Less than the scale is only a place within the row that the index chose. */
    if (cause->scale && cause->has_offset && input->known &&
        rest >= magnitude((uint64_t)cause->scale))
        buffer_printf(out, ", %s %" PRIu64 " byte%s", (int64_t)rest < 0 ? "minus" : "plus",
                      magnitude(rest), plural(magnitude(rest)));
}

static void describe_verdict(const struct cause *cause, struct buffer *out)
{
    const bool global = cause->space == SPACE_GLOBAL;
    if (cause->verdict == VERDICT_NULL_POINTER)
        buffer_text(out, "; the pointer is null");
    else if (cause->verdict == VERDICT_BAD_POINTER)
        buffer_text(out, "; the pointer itself points to no memory");
    else if (cause->verdict == VERDICT_OVERRUN)
        buffer_printf(out, "; that is past the end of %s",
                      global ? "the memory that the pointer points into"
                             : "the block's shared memory");
    else if (cause->verdict == VERDICT_MISALIGNED && !cause->size)
        buffer_text(out, "; the address is misaligned");
    else if (cause->verdict == VERDICT_MISALIGNED)
        buffer_printf(out, "; the address must be a multiple of %u", cause->size);
    else if (cause->verdict == VERDICT_OVERFLOW)
        buffer_printf(out, "; the offset overflowed 32 bits: in 64 bits it is %" PRId64,
                      cause->unwrapped_offset);
}

static void describe_box(const struct tensor_map *map, struct buffer *out)
{
    buffer_text(out, ", through a tensor map");
    for (unsigned i = 0; map->has_coordinates && i < map->rank; i++)
        buffer_printf(out, "%s%" PRId64 "%s", i ? "," : " at coordinates (", map->coordinates[i],
                      i + 1 == map->rank ? ")" : "");
}

static void describe_access(const struct cause *cause, struct buffer *out)
{
    static const char *const verbs[] = {
        [ACTION_LOAD] = "loads from", [ACTION_STORE] = "stores to", [ACTION_ATOMIC] = "updates"};
    buffer_printf(out, "%s ", verbs[cause->action]);
    describe_start(cause, out);
    if (cause->blames_input)
        describe_index(cause, out);
    else if (cause->has_offset && cause->offset)
        describe_term(out, cause->offset);
    else if (!cause->has_offset)
        buffer_text(out, " at an unknown offset");
    if (cause->tensor_map.rank)
        describe_box(&cause->tensor_map, out);
    if (cause->base.loaded)
        buffer_printf(out, ", through a pointer read from %s",
                      cause->base.loaded_from.location ?: cause->base.location.text);
    describe_verdict(cause, out);
    describe_buffer(cause, out);
}

static void describe_jump(const struct cause *cause, struct buffer *out)
{
    if (cause->base.known)
        buffer_printf(out, "jumps to 0x%" PRIx64, cause->base.value);
    else
        buffer_text(out, "jumps to an unknown address");
    if (cause->input_count && cause->inputs[0].known && !cause->inputs[0].value) {
        buffer_printf(out, ", through a null pointer read from %s",
                      cause->inputs[0].buffer.location ?: cause->inputs[0].location.text);
    } else if (cause->input_count) {
        buffer_text(out, ", an address computed from ");
        describe_input(&cause->inputs[0], out);
    } else if (cause->base.location.text[0]) {
        buffer_printf(out, ", which is %s", cause->base.location.text);
    }
}

void cause_describe(const struct cause *cause, struct buffer *out)
{
    if (cause->verdict == VERDICT_TIMEOUT) {
        timeout_describe(&cause->timeout, out);
    } else if (cause->action == ACTION_JUMP) {
        describe_jump(cause, out);
    } else if (cause->action != ACTION_CHECK) {
        describe_access(cause, out);
    } else if (cause->input_count) {
        buffer_text(out, cause->blames_input ? "the check fails on " : "the check involves ");
        describe_input(&cause->inputs[0], out);
    } else {
        buffer_text(out, "the check fails on a value that could not be traced to memory");
    }
}
