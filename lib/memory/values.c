#include "memory/values.h"

#include "base/emit.h"
#include "memory/element_text.h"

#define TEXT_COLUMNS 100
#define ADDRESS_COLUMNS 19
#define NPY_ALIGNMENT 64

struct writer {
    const struct values_request *request;
    const struct element_type *type;
    const struct range *range;
    struct outfile *out;
    struct buffer pending;
    uint64_t address, index, count; /* `index` is that of the next element */
};

static struct error *flush(struct writer *writer)
{
    TRY(buffer_check(&writer->pending));
    TRY(outfile_write(writer->out, writer->pending.data, writer->pending.size));
    writer->pending.size = 0;
    return NULL;
}

static void add_column(struct buffer *out, const struct element_type *type, uint64_t bits)
{
    buffer_printf(out, " %*s", element_width(type), format_element(type, bits).text);
}

static uint64_t next_address(const struct writer *writer)
{
    const struct range *range = writer->range;
    return range->tensor.type ? tensor_address_of(&range->tensor, range->first + writer->index)
                              : writer->address + writer->index * writer->type->size;
}

/* The number of elements on a line is a power of two. Each row of the shape starts a new line. */
static struct error *add_text(void *context, uint8_t *data, size_t size)
{
    struct writer *writer = context;
    const struct element_type *type = writer->type;
    const size_t dimensions = writer->request->dimensions;
    const uint64_t row = dimensions ? writer->request->shape[dimensions - 1] : 1;
    unsigned per_line = 16;
    while (ADDRESS_COLUMNS + per_line * (unsigned)(element_width(type) + 1) > TEXT_COLUMNS)
        per_line /= 2;
    for (size_t at = 0; at < size; at += type->size, writer->index++) {
        const uint64_t column = writer->index % row;
        if (column % per_line == 0)
            buffer_printf(&writer->pending, "0x%016" PRIx64 ":", next_address(writer));
        add_column(&writer->pending, type, load_uint(data + at, type->size));
        if (column + 1 == row || (column + 1) % per_line == 0)
            buffer_u8(&writer->pending, '\n');
    }
    return flush(writer);
}

static const char *const word_columns[] = {"x32", "i32", "f32", "bf16", "bf16", "x64"};

static void add_word_headings(struct buffer *out)
{
    buffer_printf(out, "%-*s", ADDRESS_COLUMNS, "address");
    for (size_t i = 0; i < COUNT_OF(word_columns); i++)
        buffer_printf(out, " %*s", element_width(element_type_named(word_columns[i])),
                      word_columns[i]);
    buffer_u8(out, '\n');
}

static struct error *add_words(void *context, uint8_t *data, size_t size)
{
    struct writer *writer = context;
    for (size_t at = 0; at < size; at += 4) {
        buffer_printf(&writer->pending, "0x%016" PRIx64 ":", writer->address + at);
        for (size_t i = 0; i < COUNT_OF(word_columns); i++) {
            const struct element_type *type = element_type_named(word_columns[i]);
            const bool upper_half = i && strcmp(word_columns[i], word_columns[i - 1]) == 0;
            if (at % type->size == 0 && at + type->size <= size)
                add_column(&writer->pending, type,
                           load_uint(data + at + (upper_half ? 2 : 0), type->size));
        }
        buffer_u8(&writer->pending, '\n');
    }
    writer->address += size;
    return flush(writer);
}

static struct error *add_json(void *context, uint8_t *data, size_t size)
{
    struct writer *writer = context;
    const struct element_type *type = writer->type;
    for (size_t at = 0; at < size; at += type->size, writer->index++)
        emit_element(&writer->pending, NULL, type, load_uint(data + at, type->size));
    if (writer->index == writer->count)
        return NULL;
    emit_pause(&writer->pending);
    return flush(writer);
}

static struct error *add_raw(void *context, uint8_t *data, size_t size)
{
    struct writer *writer = context;
    if (writer->request->big_endian && writer->type->size > 1)
        bytes_swap_words(data, size, writer->type->size);
    return outfile_write_sparse(writer->out, data, size);
}

static struct error *add_widened(void *context, uint8_t *data, size_t size)
{
    struct writer *writer = context;
    const struct element_type *type = writer->type;
    TRY(buffer_resize(&writer->pending, size / type->size * sizeof(uint32_t)));
    uint8_t *to = writer->pending.data;
    for (size_t at = 0; at < size; at += type->size, to += sizeof(uint32_t))
        store_u32(to, element_widen(type, load_uint(data + at, type->size)));
    return flush(writer);
}

static bool numpy_lacks(const struct element_type *type)
{
    return type->class == ELEMENT_REAL && type->name[0] != 'f';
}

/* Version 1.0 of the format: magic, version, the length of a Python literal, and the literal. */
static struct error *write_npy_header(struct writer *writer)
{
    static const uint8_t magic[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, 0, 0};
    static const char letters[] = {[ELEMENT_UNSIGNED] = 'u',
                                   [ELEMENT_SIGNED] = 'i',
                                   [ELEMENT_HEX] = 'u',
                                   [ELEMENT_REAL] = 'f'};
    struct buffer *out = &writer->pending;
    buffer_append(out, magic, sizeof magic);
    buffer_printf(out, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (",
                  letters[writer->type->class], numpy_lacks(writer->type) ? 4 : writer->type->size);
    for (size_t i = 0; i < writer->request->dimensions; i++)
        buffer_printf(out, "%" PRIu64 ",", writer->request->shape[i]);
    buffer_text(out, ")}");
    buffer_printf(out, "%*s\n", (int)(NPY_ALIGNMENT - 1 - out->size % NPY_ALIGNMENT), "");
    TRY(buffer_check(out));
    store_u16(out->data + sizeof magic - 2, (uint16_t)(out->size - sizeof magic));
    return flush(writer);
}

static struct error *write_all(struct writer *writer, const struct work_options *work)
{
    const struct range *range = writer->range;
    const enum values_format format = writer->request->format;
    if (format == VALUES_RAW)
        return range_stream(range, work, add_raw, writer);
    if (format == VALUES_NPY) {
        TRY(write_npy_header(writer));
        return range_stream(range, work, numpy_lacks(writer->type) ? add_widened : add_raw, writer);
    }
    if (format == VALUES_JSON) {
        emit_array(&writer->pending, NULL);
        TRY(range_stream(range, work, add_json, writer));
        emit_array_end(&writer->pending);
        buffer_u8(&writer->pending, '\n');
        return flush(writer);
    }
    if (!writer->type)
        add_word_headings(&writer->pending);
    return range_stream(range, work, writer->type ? add_text : add_words, writer);
}

struct error *values_write(const struct values_request *request, const struct range *range,
                           uint64_t address, const struct work_options *work, struct outfile *out)
{
    struct writer writer = {
        .request = request,
        .type = request->type,
        .range = range,
        .out = out,
        .address = address,
        .count = request->type ? range->size / request->type->size : 0,
    };
    struct error *error = write_all(&writer, work);
    buffer_release(&writer.pending);
    return error;
}
