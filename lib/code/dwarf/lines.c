#include "code/dwarf/lines.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "code/dwarf/version.h"

#include <dwarf.h>

/* The operands are the call's row within the sequence, counted from 1, and the callee's name. */
#define LNE_NVIDIA_INLINED_CALL 0x90
/* The only operand is the callee's name. */
#define LNE_NVIDIA_SET_CALLEE 0x91

struct sequence {
    uint64_t start, end;
    size_t first, count; /* of rows */
};

struct unit {
    size_t first_file, files;
};

struct line_table {
    VECTOR(struct line_row) rows;
    VECTOR(struct sequence) sequences;
    VECTOR(struct unit) units;
    string_list files;
    VECTOR(struct file_stamp) stamps; /* one for each file */
    uint16_t unsupported_version;
};

struct header {
    uint8_t address_step, line_range, opcode_base;
    int64_t line_base;
    struct bytes operand_counts;
};

struct decoder {
    struct cubin *cubin;
    struct line_table *table;
    struct bytes strings;  /* all of .debug_str */
    struct bytes names;    /* `strings` from this unit's first name on; empty if unknown */
    bool start_is_claimed; /* an earlier unit's names come first in `strings` */
    struct header header;
    struct cursor program;
    struct line_row row;
    uint64_t call;    /* as LNE_NVIDIA_INLINED_CALL gave it */
    size_t first_row; /* of the current sequence */
};

static struct error *add_file(struct decoder *decoder, const char *folder, const char *name)
{
    if (name[0] == '/')
        folder = "";
    const size_t length = strnlen(folder, LIMIT_NAME_LENGTH) + strnlen(name, LIMIT_NAME_LENGTH);
    TRY(cubin_charge(decoder->cubin, length + 64));
    OWNED(free) char *path = NULL;
    TRY(string_format(&path, "%.*s%s%.*s", LIMIT_NAME_LENGTH, folder,
                      folder[0] && folder[strnlen(folder, LIMIT_NAME_LENGTH) - 1] != '/' ? "/" : "",
                      LIMIT_NAME_LENGTH, name));
    return string_list_add(&decoder->table->files, path);
}

static struct error *read_files(struct decoder *decoder, struct cursor *in)
{
    SCOPED(vector_release) VECTOR(const char *) folders = {0};
    TRY(VECTOR_PUSH(&folders, ""));
    for (const char *folder; *(folder = cursor_string(in));) {
        TRY(cubin_charge(decoder->cubin, 2 * sizeof folder));
        TRY(VECTOR_PUSH(&folders, folder));
    }
    const size_t first = decoder->table->files.count;
    for (const char *name; *(name = cursor_string(in));) {
        const uint64_t folder = cursor_varint_up_to(in, folders.count - 1);
        struct file_stamp stamp = {.time = cursor_varint(in)};
        stamp.size = cursor_varint(in);
        TRY(VECTOR_PUSH(&decoder->table->stamps, stamp));
        TRY(add_file(decoder, folders.items[folder], name));
    }
    TRY(cubin_charge(decoder->cubin, 2 * sizeof(struct unit)));
    return VECTOR_PUSH(&decoder->table->units,
                       (struct unit){first, decoder->table->files.count - first});
}

/*
 * A unit with inlined calls ends its header with the offset of its names in .debug_str. For sm_90,
 * nvlink 13.0 and 13.2 write zero there in every unit, which is correct only for the first unit.
 */
static void find_names(struct decoder *decoder, struct cursor *rest_of_header)
{
    const bool stated = rest_of_header->left >= 4;
    const uint64_t base = stated ? cursor_uint(rest_of_header, 4) : 0;
    const bool known = base ? base < decoder->strings.size : !decoder->start_is_claimed;
    decoder->names = known && decoder->strings.size ? (struct bytes){decoder->strings.data + base,
                                                                     decoder->strings.size - base}
                                                    : (struct bytes){0};
    decoder->start_is_claimed |= stated;
}

/* Leaves `decoder->program` at the unit's first instruction, or failed. */
static struct error *read_header(struct decoder *decoder)
{
    struct header *header = &decoder->header;
    const uint64_t version = cursor_uint(&decoder->program, 2);
    if (version > NEWEST_DWARF)
        decoder->table->unsupported_version = (uint16_t)version;
    const uint64_t size = cursor_uint(&decoder->program, 4);
    struct cursor in = cursor_over(cursor_bytes(&decoder->program, size));
    in.failed = version < OLDEST_DWARF || version > NEWEST_DWARF;
    header->address_step = cursor_u8(&in);
    if (version == 4)
        cursor_u8(&in); /* operations in an instruction */
    cursor_u8(&in);     /* whether rows start statements */
    header->line_base = sign_extend(cursor_u8(&in), 8);
    header->line_range = cursor_u8(&in);
    header->opcode_base = cursor_u8(&in);
    header->operand_counts = cursor_bytes(&in, (uint64_t)header->opcode_base - 1);
    TRY(read_files(decoder, &in));
    find_names(decoder, &in);
    decoder->program.failed |= in.failed || !header->line_range;
    return NULL;
}

/* Forgets the rows of an unfinished sequence. */
static void start_sequence(struct decoder *decoder)
{
    decoder->table->rows.count = decoder->first_row;
    decoder->call = 0;
    decoder->row =
        (struct line_row){.unit = (uint32_t)decoder->table->units.count - 1, .file = 1, .line = 1};
}

static struct error *add_row(struct decoder *decoder)
{
    struct line_table *table = decoder->table;
    const size_t before = table->rows.count - decoder->first_row;
    const bool backwards =
        before && decoder->row.address < table->rows.items[table->rows.count - 1].address;
    if (decoder->call > before || backwards) {
        decoder->program.failed = true;
        return NULL;
    }
    decoder->row.call_distance = decoder->call ? (uint32_t)(before + 1 - decoder->call) : 0;
    if (table->rows.count == table->rows.capacity)
        TRY(cubin_charge(decoder->cubin, table->rows.count * sizeof decoder->row));
    return VECTOR_PUSH(&table->rows, decoder->row);
}

static struct error *end_sequence(struct decoder *decoder)
{
    struct line_table *table = decoder->table;
    const size_t first = decoder->first_row, count = table->rows.count - first;
    /* Code that was never loaded keeps its offset from address 0. */
    if (count && table->rows.items[first].address >= decoder->cubin->lowest_code) {
        TRY(cubin_charge(decoder->cubin, 2 * sizeof(struct sequence)));
        TRY(VECTOR_PUSH(&table->sequences, (struct sequence){table->rows.items[first].address,
                                                             decoder->row.address, first, count}));
        decoder->first_row = table->rows.count;
    }
    start_sequence(decoder);
    return NULL;
}

static struct error *run_extended(struct decoder *decoder)
{
    const uint64_t size = cursor_varint(&decoder->program);
    struct cursor in = cursor_over(cursor_bytes(&decoder->program, size));
    const uint8_t opcode = cursor_u8(&in);
    if (opcode == DW_LNE_end_sequence)
        return end_sequence(decoder);
    if (opcode == DW_LNE_set_address)
        decoder->row.address = cursor_uint(&in, min_u64(in.left, 8));
    if (opcode == LNE_NVIDIA_INLINED_CALL)
        decoder->call = cursor_varint(&in);
    if (opcode == LNE_NVIDIA_INLINED_CALL || opcode == LNE_NVIDIA_SET_CALLEE)
        decoder->row.callee = cubin_string(decoder->names, cursor_varint(&in));
    decoder->program.failed |= in.failed;
    return NULL;
}

static void advance(struct decoder *decoder, uint64_t steps)
{
    decoder->row.address += steps * decoder->header.address_step;
}

static struct error *run_instruction(struct decoder *decoder)
{
    const struct header *header = &decoder->header;
    struct cursor *in = &decoder->program;
    const uint8_t opcode = cursor_u8(in);
    if (opcode >= header->opcode_base) {
        const uint8_t special = (uint8_t)(opcode - header->opcode_base);
        advance(decoder, special / header->line_range);
        decoder->row.line += (uint32_t)(header->line_base + special % header->line_range);
        return add_row(decoder);
    }
    switch (opcode) {
    case 0:
        return run_extended(decoder);
    case DW_LNS_copy:
        return add_row(decoder);
    case DW_LNS_advance_pc:
        advance(decoder, cursor_varint(in));
        break;
    case DW_LNS_advance_line:
        decoder->row.line += (uint32_t)cursor_signed_varint(in);
        break;
    case DW_LNS_set_file:
        decoder->row.file = (uint32_t)cursor_varint_up_to(in, UINT32_MAX);
        break;
    case DW_LNS_const_add_pc:
        advance(decoder, (255U - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        decoder->row.address += cursor_uint(in, 2);
        break;
    default:
        for (unsigned left = header->operand_counts.data[opcode - 1]; left && !in->failed; left--)
            cursor_varint(in);
    }
    return NULL;
}

static struct error *run_unit(struct decoder *decoder, struct bytes unit)
{
    decoder->program = cursor_over(unit);
    TRY(read_header(decoder));
    start_sequence(decoder);
    while (cursor_has_more(&decoder->program))
        TRY(run_instruction(decoder));
    return NULL;
}

static int compare_sequences(const void *left, const void *right)
{
    const struct sequence *a = left, *b = right;
    return compare_u64(a->start, b->start) ?: compare_u64(a->first, b->first);
}

struct error *line_table_read(struct cubin *cubin, struct line_table **table)
{
    OWNED(line_table_free) struct line_table *lines = NULL;
    TRY(ALLOC(&lines, 1));
    struct decoder decoder = {.cubin = cubin, .table = lines};
    struct bytes section;
    TRY(cubin_load_named(cubin, ".debug_line", &section));
    if (section.size)
        TRY(cubin_load_named(cubin, ".debug_str", &decoder.strings));
    for (struct cursor in = cursor_over(section); cursor_has_more(&in);) {
        const uint64_t size = cursor_uint(&in, 4);
        TRY(run_unit(&decoder, cursor_bytes(&in, size)));
    }
    VECTOR_SORT(&lines->sequences, compare_sequences);
    *table = TAKE(lines);
    return NULL;
}

void line_table_free(struct line_table *table)
{
    if (!table)
        return;
    free(table->rows.items);
    free(table->sequences.items);
    free(table->units.items);
    string_list_release(&table->files);
    free(table->stamps.items);
    free(table);
}

uint16_t line_table_unsupported_version(const struct line_table *table)
{
    return table->unsupported_version;
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const size_t rank = VECTOR_RANK(&table->sequences, start, address);
    const struct sequence *sequence = rank ? &table->sequences.items[rank - 1] : NULL;
    if (!sequence || address >= sequence->end)
        return NULL;
    const struct line_row *rows = &table->rows.items[sequence->first];
    return &rows[vector_rank(rows, sequence->count, sizeof *rows,
                             offsetof(struct line_row, address), address) -
                 1];
}

const char *line_table_file(const struct line_table *table, uint32_t unit, uint64_t file)
{
    const struct unit *owner = &table->units.items[unit];
    return file - 1 < owner->files ? table->files.items[owner->first_file + file - 1] : NULL;
}

struct file_stamp line_table_stamp(const struct line_table *table, const char *path)
{
    for (size_t i = 0; i < table->files.count; i++)
        if (strcmp(table->files.items[i], path) == 0)
            return table->stamps.items[i];
    return (struct file_stamp){0};
}
