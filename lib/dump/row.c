#include "dump/row.h"

#include "dump/excerpt.h"
#include "dump/tree.h"

struct error *row_child(const struct dump *dump, const struct row *parent, enum kind kind,
                        struct section *child)
{
    if (!parent)
        return dump_section(dump, tree_child(&dump->tree, 0, 0, kind), child);
    const uint32_t index =
        row_exists(parent) ? tree_child(&dump->tree, parent->table, parent->number, kind) : 0;
    TRY(dump_section(dump, index, child));
    if (!excerpt_resolve(dump, child))
        *child = (struct section){0};
    return NULL;
}

struct error *table_open(const struct dump *dump, const struct row *parent, enum kind kind,
                         struct table *table)
{
    table->dump = dump;
    TRY(row_child(dump, parent, kind, &table->section));
    const uint64_t size = table->section.bytes.size;
    table->row_size = (uint32_t)(kind == KIND_METADATA ? size : table->section.header.sh_entsize);
    table->rows = table->row_size ? (uint32_t)(size / table->row_size) : 0;
    table->rows += dump_blank_rows(dump, table->section.index).count;
    return NULL;
}

struct error *table_read(const struct table *table, uint32_t number, struct row *row)
{
    const uint64_t offset = (uint64_t)number * table->row_size;
    row->dump = table->dump;
    row->kind = table->section.kind;
    row->table = table->section.index;
    row->number = number;
    if (number < table->rows && offset >= table->section.bytes.size) {
        row->extent = (struct extent){0};
        return NULL;
    }
    row->extent = (struct extent){table->section.bytes.offset + offset, table->row_size};
    return dump_read(table->dump, table->section.bytes, offset, row->bytes,
                     min_u64(table->row_size, sizeof row->bytes));
}

struct error *table_find(const struct table *table, enum field_id id, uint64_t value,
                         struct row *row)
{
    for (uint32_t number = 0; number < table->rows; number++) {
        TRY(table_read(table, number, row));
        if (row_has(row, id) && row_get(row, id) == value)
            return NULL;
    }
    *row = (struct row){0};
    return NULL;
}

bool field_present(const struct row *row, const struct field *field)
{
    return field->offset + field->size <= row->extent.size &&
           (!field->valid_if || field_value(row, field->valid_if));
}

uint64_t field_value(const struct row *row, const struct field *field)
{
    return field_present(row, field) ? load_uint(row->bytes + field->offset, field->size) : 0;
}

bool field_triple(const struct row *row, const struct field *field, uint32_t triple[3])
{
    const bool present = field->type == TYPE_TRIPLE && field_present(row, field);
    for (size_t i = 0; i < 3; i++)
        triple[i] = present ? load_u32(row->bytes + field->offset + 4 * i) : 0;
    return present;
}

struct error *field_string(const struct row *row, const struct field *field, struct buffer *storage,
                           const char **text)
{
    const uint64_t offset = field_value(row, field);
    *text = NULL;
    return offset ? source_read_string(row->dump->cache, row->dump->strings, offset,
                                       LIMIT_NAME_LENGTH, storage, text)
                  : NULL;
}

const char *field_name_of(const struct field *field, uint64_t value, struct short_text *spare)
{
    /* Most values are one digit, and there is one in every lane. */
    const char digit[] = {(char)('0' + value % 10), '\0'};
    const json_t *name =
        json_object_get(field->names, value < 10 ? digit : short_printf("%" PRIu64, value).text);
    if (name)
        return json_string_value(name);
    *spare = short_printf("unknown_%" PRIu64, value);
    return spare->text;
}

bool row_has(const struct row *row, enum field_id id)
{
    return row_exists(row) && field_present(row, row->dump->layout->known[id]);
}

uint64_t row_get(const struct row *row, enum field_id id)
{
    return row_exists(row) ? field_value(row, row->dump->layout->known[id]) : 0;
}

bool row_triple(const struct row *row, enum field_id id, uint32_t triple[3])
{
    memset(triple, 0, 3 * sizeof *triple);
    return row_exists(row) && field_triple(row, row->dump->layout->known[id], triple);
}

struct error *row_copy_string(const struct row *row, enum field_id id, char **copy)
{
    SCOPED(buffer_release) struct buffer storage = {0};
    const char *text = NULL;
    if (row_exists(row))
        TRY(field_string(row, row->dump->layout->known[id], &storage, &text));
    return text ? string_copy(copy, text) : NULL;
}

struct error *row_words(const struct row *row, enum kind kind, struct words *words)
{
    struct section section = {0};
    if (row_exists(row))
        TRY(row_child(row->dump, row, kind, &section));
    words->present = section.index != 0;
    words->count = (uint32_t)min_u64(section.bytes.size / 4, LIMIT_REGISTERS);
    memset(words->values, 0, words->count * sizeof *words->values);
    memset(words->held, false, words->count);
    const struct extent bytes = {section.bytes.offset, (uint64_t)words->count * 4};
    for (struct extent held, rest = bytes; (held = dump_first_held(row->dump, rest)).size;) {
        const size_t first = (held.offset - bytes.offset + 3) / 4;
        const size_t end = (extent_end(held) - bytes.offset) / 4;
        if (first < end) {
            TRY(dump_read(row->dump, bytes, 4 * first, words->values + first, 4 * (end - first)));
            memset(words->held + first, true, end - first);
        }
        rest = extent_from(bytes, extent_end(held) - bytes.offset);
    }
    for (uint32_t i = 0; i < words->count; i++)
        words->values[i] = le32toh(words->values[i]);
    return NULL;
}
