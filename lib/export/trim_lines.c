#include "export/trim_lines.h"

#include "base/cursor.h"
#include "code/dwarf/version.h"

#include <dwarf.h>

/* NVIDIA's opcodes that end with the offset of a callee's name. */
#define LNE_NVIDIA_INLINED_CALL 0x90
#define LNE_NVIDIA_SET_CALLEE 0x91

struct line_trimmer {
    struct buffer *lines;
    const span_list *kept;
    struct bytes old_strings;
    struct buffer strings;

    /* Of the current unit */
    struct cursor program;
    struct bytes operand_counts; /* of the standard opcodes */
    uint64_t first_name;         /* in the strings */
    bool sequence_stays;
};

static void line_trimmer_release(struct line_trimmer *trimmer)
{
    buffer_release(&trimmer->strings);
}

/* Leaves `trimmer->program` at the unit's first instruction, or failed. */
static void read_header(struct line_trimmer *trimmer)
{
    struct cursor *unit = &trimmer->program;
    const uint64_t version = cursor_uint(unit, 2), size = cursor_uint(unit, 4);
    struct cursor in = cursor_over(cursor_bytes(unit, size));
    cursor_bytes(&in, version == 4 ? 5 : 4);
    const uint64_t opcode_base = cursor_u8(&in);
    trimmer->operand_counts = cursor_bytes(&in, opcode_base - 1);
    while (*cursor_string(&in))
        continue;
    while (*cursor_string(&in))
        for (int field = 0; field < 3; field++)
            cursor_varint(&in);
    trimmer->first_name = in.left >= 4 ? cursor_uint(&in, 4) : 0;
    unit->failed |= in.failed || version < OLDEST_DWARF || version > NEWEST_DWARF;
}

static void keep_name(struct line_trimmer *trimmer, uint64_t offset)
{
    const char *name = bytes_string_at(trimmer->old_strings, offset, KIB(64));
    if (name && !trimmer->strings.data[offset])
        memcpy(trimmer->strings.data + offset, name, strlen(name));
}

static bool is_kept(const span_list *kept, uint64_t address)
{
    const size_t rank = VECTOR_RANK(kept, start, address);
    return rank && span_holds(kept->items[rank - 1], address);
}

/* Reads past an extended opcode, and returns whether it ends the sequence. */
static bool pass_extended(struct line_trimmer *trimmer)
{
    const uint64_t size = cursor_varint(&trimmer->program);
    struct cursor in = cursor_over(cursor_bytes(&trimmer->program, size));
    const uint8_t opcode = cursor_u8(&in);
    if (opcode == DW_LNE_set_address)
        trimmer->sequence_stays |= is_kept(trimmer->kept, cursor_uint(&in, min_u64(in.left, 8)));
    if (opcode == LNE_NVIDIA_INLINED_CALL)
        cursor_varint(&in);
    if (trimmer->sequence_stays &&
        (opcode == LNE_NVIDIA_INLINED_CALL || opcode == LNE_NVIDIA_SET_CALLEE))
        keep_name(trimmer, trimmer->first_name + cursor_varint(&in));
    return opcode == DW_LNE_end_sequence;
}

static bool pass_instruction(struct line_trimmer *trimmer)
{
    const uint8_t opcode = cursor_u8(&trimmer->program);
    if (!opcode)
        return pass_extended(trimmer);
    if (opcode == DW_LNS_fixed_advance_pc)
        cursor_uint(&trimmer->program, 2);
    else if (opcode <= trimmer->operand_counts.size)
        for (unsigned left = trimmer->operand_counts.data[opcode - 1]; left; left--)
            cursor_varint(&trimmer->program);
    return false;
}

static void trim_unit(struct line_trimmer *trimmer)
{
    read_header(trimmer);
    while (cursor_has_more(&trimmer->program)) {
        const size_t start = (size_t)(trimmer->program.data - trimmer->lines->data);
        const size_t left = trimmer->program.left;
        trimmer->sequence_stays = false;
        while (cursor_has_more(&trimmer->program) && !pass_instruction(trimmer))
            continue;
        /* This opcode takes one byte, and makes no row. */
        if (!trimmer->sequence_stays)
            memset(trimmer->lines->data + start, DW_LNS_set_basic_block,
                   left - trimmer->program.left);
    }
}

struct error *lines_trim(struct buffer *lines, const span_list *kept, struct buffer *strings)
{
    SCOPED(line_trimmer_release) struct line_trimmer trimmer = {lines, kept};
    if (strings && strings->size) {
        trimmer.old_strings = buffer_bytes(strings);
        TRY(buffer_resize(&trimmer.strings, strings->size));
        memset(trimmer.strings.data, 0, strings->size);
    }
    for (struct cursor in = cursor_over(buffer_bytes(lines)); cursor_has_more(&in);) {
        const uint64_t size = cursor_uint(&in, 4);
        trimmer.program = cursor_over(cursor_bytes(&in, size));
        trim_unit(&trimmer);
    }
    /* cuda-gdb crashes if the other names become empty. */
    for (size_t i = 0; strings && i < trimmer.strings.size; i++)
        if (strings->data[i] && !trimmer.strings.data[i])
            strings->data[i] = '_';
    return NULL;
}
