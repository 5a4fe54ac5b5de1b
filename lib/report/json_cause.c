#include "report/json_cause.h"

#include "base/emit.h"
#include "report/hang.h"
#include "report/json_steps.h"

/* A string, because many readers of JSON round numbers past 2^53. */
static void emit_decimal(struct buffer *out, const char *key, int64_t value)
{
    emit_string(out, key, short_printf("%" PRId64, value).text);
}

static void emit_base(struct buffer *out, const char *key, const struct cause_base *base)
{
    emit_object(out, key);
    emit_nonempty(out, "location", base->location.text);
    emit_address(out, "value", base->value);
    emit_nonempty(out, "role", base->role.text);
    EMIT_IF(base->capture, emit_bool, out, "captured", base->capture == CAPTURE_PRESENT);
    buffer_mention_emit(out, "buffer", &base->buffer);
    emit_object_end(out);
}

/* JSON gives a word with a sign, also where its element's type has none. */
static int64_t with_sign(const struct cause_input *input, int64_t value)
{
    return input->size == sizeof(uint32_t) ? sign_extend((uint64_t)value, 32) : value;
}

static void emit_input(struct buffer *out, const struct cause_input *input)
{
    emit_object(out, NULL);
    emit_string(out, "location", input->location.text);
    emit_nonempty(out, "element", input->element.text);
    emit_address(out, "address", input->address);
    emit_uint(out, "size", input->size);
    emit_decimal(out, "value", with_sign(input, input->value));
    EMIT_IF(input->history == INPUT_CHANGED, emit_decimal, out, "now",
            with_sign(input, input->now));
    emit_string(out, "looks_like", likeness_name(input->likeness));
    buffer_mention_emit(out, "buffer", &input->buffer);
    emit_object_end(out);
}

static void emit_numbers(struct buffer *out, const char *key, const int64_t *numbers, size_t count)
{
    emit_array(out, key);
    for (size_t i = 0; i < count; i++)
        emit_int(out, NULL, numbers[i]);
    emit_array_end(out);
}

static void emit_tensor_map(struct buffer *out, const char *key, const struct tensor_map *map)
{
    emit_object(out, key);
    emit_string(out, "location", map->location.text);
    emit_numbers(out, "dims", map->dims, map->rank);
    emit_numbers(out, "strides", map->strides, map->rank);
    emit_numbers(out, "box", map->box, map->rank);
    if (map->has_coordinates)
        emit_numbers(out, "coordinates", map->coordinates, tensor_map_coordinate_count(map));
    else
        emit_null(out, "coordinates");
    emit_object_end(out);
}

static void emit_verdicts(struct buffer *out, const char *key, verdict_set verdicts)
{
    emit_array(out, key);
    for (; verdicts; verdicts &= verdicts - 1)
        emit_string(out, NULL, verdict_name((enum verdict)__builtin_ctz(verdicts)));
    emit_array_end(out);
}

static void emit_cause(struct buffer *out, const char *key, const struct cause *cause,
                       const struct steps *steps)
{
    SCOPED(buffer_release) struct buffer text = {0};
    emit_object(out, key);
    emit_string(out, "verdict", verdict_name(cause->verdict));
    emit_verdicts(out, "alternatives", cause_alternatives(cause));
    EMIT_IF(cause->base.known, emit_base, out, "base", &cause->base);
    EMIT_IF(cause->has_offset, emit_decimal, out, "offset", cause->offset);
    emit_array(out, "inputs");
    for (size_t i = 0; i < cause->input_count; i++)
        if (cause->inputs[i].known)
            emit_input(out, &cause->inputs[i]);
    emit_array_end(out);
    EMIT_IF(cause->tensor_map.rank, emit_tensor_map, out, "tensor_map", &cause->tensor_map);
    EMIT_IF(cause->verdict == VERDICT_TIMEOUT, timeout_emit, out, "wait", &cause->timeout);
    buffer_mention_emit(out, "buffer", &cause->accessed);
    steps_emit(out, steps);
    cause_describe(cause, &text);
    emit_string(out, "text", buffer_string(&text));
    emit_object_end(out);
    out->failed |= text.failed;
}

static void emit_access(struct buffer *out, const char *key, const struct diagnosis *diagnosis)
{
    emit_object(out, key);
    emit_string(out, "kind", action_name(diagnosis->action));
    EMIT_IF(diagnosis->size, emit_uint, out, "size", diagnosis->size);
    emit_object_end(out);
}

static void emit_range(struct buffer *out, const char *key, const struct diagnosis *diagnosis)
{
    emit_array(out, key);
    emit_address(out, NULL, diagnosis->low);
    emit_address(out, NULL, diagnosis->high);
    emit_array_end(out);
}

void cause_emit_members(struct buffer *out, const struct diagnosis *diagnosis,
                        const struct steps *steps)
{
    emit_nonempty(out, "instruction", diagnosis->instruction);
    EMIT_IF(diagnosis->action, emit_access, out, "access", diagnosis);
    emit_string(out, "address_basis", address_basis_name(diagnosis->basis));
    EMIT_IF(diagnosis->has_range, emit_range, out, "address_range", diagnosis);
    emit_string(out, "declined", diagnosis->declined);
    if (diagnosis->cause.action)
        emit_cause(out, "cause", &diagnosis->cause, steps);
    else
        emit_null(out, "cause");
}
