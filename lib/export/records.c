#include "export/records.h"

#include "analysis/result/short_name.h"
#include "base/emit.h"
#include "dump/excerpt.h"
#include "report/json.h"

struct error *recorder_open(struct recorder *recorder, struct dump *dump, const char *operand,
                            struct printer *printer)
{
    *recorder = (struct recorder){dump, operand, printer, &printer->text};
    return program_open(dump, &recorder->program) ?: grid_index_build(dump, &recorder->grids);
}

void recorder_release(struct recorder *recorder)
{
    program_close(recorder->program);
    grid_index_release(&recorder->grids);
    json_decref(recorder->library_rules);
    free(recorder->frames.items);
    buffer_release(&recorder->scratch);
}

static struct error *record_string(struct recorder *recorder, const struct row *row,
                                   const struct field *field)
{
    const char *text;
    TRY(field_string(row, field, &recorder->scratch, &text));
    emit_string(recorder->out, field->name, text);
    return NULL;
}

struct error *record_field(struct recorder *recorder, const struct row *row,
                           const struct field *field)
{
    struct buffer *out = recorder->out;
    const char *key = field->name;
    uint32_t triple[3];
    struct short_text spare;
    if (!field_present(row, field))
        emit_null(out, key);
    else if (field_triple(row, field, triple))
        emit_triple(out, key, triple);
    else if (field->names)
        emit_string(out, key, field_name_of(field, field_value(row, field), &spare));
    else if (field->type == TYPE_UNSIGNED)
        emit_uint(out, key, field_value(row, field));
    else if (field->type == TYPE_SIGNED)
        emit_int(out, key, sign_extend(field_value(row, field), (size_t)8 * field->size));
    else if (field->type == TYPE_BOOL)
        emit_bool(out, key, field_value(row, field));
    else if (field->type == TYPE_ADDRESS)
        emit_address(out, key, field_value(row, field));
    else
        return record_string(recorder, row, field);
    return NULL;
}

static struct error *record_bytes(struct recorder *recorder, const char *key, struct extent bytes)
{
    TRY(source_load(recorder->dump->cache, bytes.offset, bytes.size, &recorder->scratch));
    emit_hex(recorder->out, key, buffer_bytes(&recorder->scratch));
    return NULL;
}

struct error *record_fields(struct recorder *recorder, enum kind kind, const struct row *row)
{
    const struct table_layout *layout = &recorder->dump->layout->tables[kind];
    VECTOR_EACH (field, &layout->fields)
        TRY(record_field(recorder, row, field));
    if (row->extent.size > layout->size)
        return record_bytes(
            recorder, "extra",
            (struct extent){row->extent.offset + layout->size, row->extent.size - layout->size});
    emit_null(recorder->out, "extra");
    return NULL;
}

static struct error *record_words(struct recorder *recorder, const char *key, const struct row *row,
                                  enum kind kind)
{
    struct words words;
    TRY(row_words(row, kind, &words));
    if (!words.present) {
        emit_null(recorder->out, key);
        return NULL;
    }
    emit_array(recorder->out, key);
    for (uint32_t i = 0; i < words.count; i++) {
        if (!words_hold(&words, i))
            emit_null(recorder->out, NULL);
        else if (kind == KIND_PREDICATES || kind == KIND_UNIFORM_PREDICATES)
            emit_bool(recorder->out, NULL, words.values[i]);
        else
            emit_uint(recorder->out, NULL, words.values[i]);
    }
    emit_array_end(recorder->out);
    return NULL;
}

/* Emits the size of the row's child section of `kind`, or null if any of it is missing. */
static struct error *record_size(struct recorder *recorder, const char *key, const struct row *row,
                                 enum kind kind)
{
    struct section child;
    TRY(row_child(recorder->dump, row, kind, &child));
    const bool held = child.index && dump_holds(recorder->dump, child.bytes, 0, child.bytes.size);
    EMIT_IF(held, emit_uint, recorder->out, key, child.bytes.size);
    if (kind == KIND_LOCAL)
        EMIT_IF(child.index, emit_address, recorder->out, "local_address", child.header.sh_addr);
    return NULL;
}

/* The kernel of `place->grid`, in the summary's words. */
static struct error *record_kernel_names(struct recorder *recorder, const struct place *place)
{
    const struct location *entry;
    TRY(program_locate_kernel(recorder->program, place, &entry));
    if (!recorder->library_rules)
        TRY(library_rules_load(&recorder->library_rules));
    const char *name = location_real_frame(entry)->function;
    SCOPED(buffer_release) struct buffer short_name = {0};
    if (name)
        name_append_short(&short_name, name, recorder->library_rules);
    emit_string(recorder->out, "kernel", name);
    emit_string(recorder->out, "kernel_short", name ? buffer_string(&short_name) : NULL);
    emit_string(recorder->out, "library", library_of_kernel(recorder->library_rules, entry));
    return buffer_check(&short_name);
}

struct error *record_row(struct recorder *recorder, enum kind kind, struct place *place)
{
    static const struct attachment {
        const char *key;
        enum kind kind;
    } attachments[] = {
        {"elfimg_bytes", KIND_CUBIN},
        {"relfimg_bytes", KIND_RELOCATED_CUBIN},
        {"param_bytes", KIND_PARAM},
        {"shared_bytes", KIND_SHARED},
        {"uniform_registers", KIND_UNIFORM_REGISTERS},
        {"uniform_predicates", KIND_UNIFORM_PREDICATES},
        {"barriers", KIND_CONVERGENCE_BARRIERS},
        {"local_bytes", KIND_LOCAL},
        {"registers", KIND_REGISTERS},
        {"predicates", KIND_PREDICATES},
    };
    const struct row *row = place_row(place, kind);
    TRY(record_fields(recorder, kind, row));
    for (const struct attachment *a = attachments; a < attachments + COUNT_OF(attachments); a++) {
        if (kinds[a->kind].parent != kind)
            continue;
        TRY(kinds[a->kind].content == CONTENT_WORDS ? record_words(recorder, a->key, row, a->kind)
                                                    : record_size(recorder, a->key, row, a->kind));
    }
    if (kind == KIND_MODULES)
        emit_uint(recorder->out, "module_row", row->number);
    return kind == KIND_GRIDS ? record_kernel_names(recorder, place) : NULL;
}

void record_region(struct recorder *recorder, const struct section *section)
{
    struct section mapped = *section;
    excerpt_resolve(recorder->dump, &mapped);
    emit_uint(recorder->out, "section", section->index);
    emit_string(recorder->out, "kind", kinds[section->kind].name);
    emit_address(recorder->out, "address", section->header.sh_addr);
    emit_uint(recorder->out, "size", mapped.bytes.size);
}

struct error *record_kernel(struct recorder *recorder, const struct place *place)
{
    const struct location *entry;
    TRY(program_locate_kernel(recorder->program, place, &entry));
    emit_string(recorder->out, "kernel", location_real_frame(entry)->function);
    return NULL;
}

struct error *recorder_read_stack(struct recorder *recorder, struct place *place)
{
    return grid_index_resolve(&recorder->grids, place)
               ?: stack_read(recorder->program, place, &recorder->frames);
}

void record_frame(struct recorder *recorder, size_t index)
{
    const struct stack_frame *frame = &recorder->frames.items[index];
    emit_uint(recorder->out, "frame", index);
    emit_address(recorder->out, "pc", frame->pc);
    frame_emit_members(recorder->out, &frame->source);
}
