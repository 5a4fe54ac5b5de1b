#include "buffers/line.h"

#include "base/text.h"

#include <math.h>

/* The names that PyTorch, numpy and Triton have for our types. */
static const struct {
    const char *theirs, *ours;
} spellings[] = {
    {"bfloat16", "bf16"},    {"float32", "f32"}, {"float16", "f16"}, {"float64", "f64"},
    {"int64", "i64"},        {"int32", "i32"},   {"int16", "i16"},   {"int8", "i8"},
    {"uint64", "u64"},       {"uint32", "u32"},  {"uint16", "u16"},  {"uint8", "u8"},
    {"bool", "u8"},          {"bool_", "u8"},    {"half", "f16"},    {"double", "f64"},
    {"fp16", "f16"},         {"fp32", "f32"},    {"fp64", "f64"},    {"float8_e4m3fn", "e4m3"},
    {"float8_e5m2", "e5m2"},
};

/* Looks up a type, ignoring a module prefix such as the one in `torch.bfloat16`. */
static const struct element_type *type_spelled(const char *name)
{
    const char *dot = strrchr(name, '.');
    name = dot ? dot + 1 : name;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(name, spellings[i].theirs) == 0)
            return element_type_named(spellings[i].ours);
    return element_type_named(name);
}

/* A key that is null is as good as missing. */
static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* pandas writes 256.0 for 256, in a column that has gaps. */
static bool read_integer(const json_t *value, int64_t *number)
{
    const double real = json_real_value(value);
    const bool whole = json_is_real(value) && fabs(real) < 0x1p53 && real == (double)(int64_t)real;
    *number = whole ? (int64_t)real : json_integer_value(value);
    return whole || json_is_integer(value);
}

static struct error *read_number(const json_t *object, const char *key, uint64_t *number)
{
    const json_t *value = member(object, key);
    int64_t integer;
    if (!value)
        return error_new(ERROR_CORRUPT, "\"%s\" is missing", key);
    if (json_is_string(value) && text_to_number(json_string_value(value), number))
        return NULL;
    if (!read_integer(value, &integer) || integer < 0)
        return error_new(ERROR_CORRUPT,
                         "\"%s\" must be a whole number that is not negative, or a string such as "
                         "\"0x7f00\"",
                         key);
    *number = (uint64_t)integer;
    return NULL;
}

static struct error *read_text(const json_t *object, const char *key, const char **text)
{
    const json_t *value = member(object, key);
    *text = json_string_length(value) ? json_string_value(value) : NULL;
    return value && !json_is_string(value)
               ? error_new(ERROR_CORRUPT, "\"%s\" must be a string", key)
               : NULL;
}

static struct error *read_shape(const json_t *shape, struct buffer_line *line)
{
    const size_t rank = json_array_size(shape);
    if (rank > LIMIT_DIMENSIONS)
        return error_new(ERROR_LIMIT, "\"shape\" has more than %d dimensions", LIMIT_DIMENSIONS);
    bool valid = json_is_array(shape);
    for (size_t i = 0; valid && i < rank; i++) {
        int64_t length;
        valid = read_integer(json_array_get(shape, i), &length) && length >= 0;
        line->shape[i] = (uint64_t)length;
    }
    line->details.shape = line->shape;
    line->details.rank = rank;
    return valid ? NULL
                 : error_new(ERROR_CORRUPT,
                             "\"shape\" must be a list of whole numbers that are not negative");
}

static struct error *read_strides(const json_t *strides, struct buffer_line *line)
{
    bool valid = line->details.shape && json_is_array(strides) &&
                 json_array_size(strides) == line->details.rank;
    for (size_t i = 0; valid && i < line->details.rank; i++)
        valid = read_integer(json_array_get(strides, i), &line->strides[i]);
    line->details.strides = line->strides;
    return valid ? NULL
                 : error_new(ERROR_CORRUPT,
                             "\"strides\" must be a list of whole numbers, as long as \"shape\"");
}

/* Computes in floating point, which cannot overflow here. */
static bool shape_is_too_large(const struct buffer_details *details)
{
    double count = 1, reach = 0;
    for (size_t i = 0; i < details->rank; i++) {
        const double length = (double)(details->shape[i] ?: 1);
        count *= length;
        reach += details->strides ? length * fabs((double)details->strides[i]) : 0;
    }
    return count > (double)LIMIT_DUMP_SIZE || reach > 0x1p56;
}

/* A view's "size" may be the total size of its elements, or reach to its last element's end. */
static struct error *check_extent(const struct gpu_buffer *buffer)
{
    if (shape_is_too_large(buffer->details))
        return error_new(ERROR_LIMIT, "\"shape\" and \"strides\" are too large for any GPU");
    const struct tensor tensor = gpu_buffer_tensor(buffer, NULL);
    const struct span span = tensor_span(&tensor);
    if (buffer->size > UINT64_MAX - buffer->address || span.start > buffer->address ||
        span.end < buffer->address)
        return error_new(ERROR_CORRUPT, "the buffer reaches outside the address space");
    if (span_size(span) > buffer->size && tensor_count(&tensor) * tensor.type->size != buffer->size)
        return error_new(ERROR_CORRUPT,
                         "\"size\" is %" PRIu64 " bytes, but the shape needs %" PRIu64 "%s",
                         buffer->size, span_size(span),
                         buffer->details->strides ? "; strides count elements" : "");
    return NULL;
}

struct error *buffer_line_parse(const json_t *value, struct buffer_line *line)
{
    struct gpu_buffer *buffer = &line->buffer;
    struct buffer_details *details = &line->details;
    *details = (struct buffer_details){0};
    *buffer = (struct gpu_buffer){.details = details};
    if (!json_is_object(value))
        return error_new(ERROR_CORRUPT, "each line must be a JSON object, for one buffer");
    TRY(read_number(value, "address", &buffer->address));
    TRY(read_number(value, "size", &buffer->size));
    TRY(read_text(value, "name", &buffer->name));
    TRY(read_text(value, "type", &details->type_name));
    TRY(read_text(value, "allocated_at", &details->allocated_at));
    TRY(read_text(value, "freed_at", &details->freed_at));
    uint64_t allocation = 0;
    if (member(value, "allocation"))
        TRY(read_number(value, "allocation", &allocation));
    buffer->allocation = allocation <= UINT32_MAX ? (uint32_t)allocation : 0;
    details->type = details->type_name ? type_spelled(details->type_name) : NULL;
    const json_t *shape = member(value, "shape"), *strides = member(value, "strides");
    if (shape)
        TRY(read_shape(shape, line));
    if (strides)
        TRY(read_strides(strides, line));
    return check_extent(buffer);
}
