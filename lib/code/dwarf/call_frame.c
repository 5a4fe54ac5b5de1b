#include "code/dwarf/call_frame.h"

#include "base/cursor.h"

#include <dwarf.h>

/* ptxas writes the 64-bit form of this section, and version 3. */
#define WIDE_FORM UINT32_MAX
#define COMMON_ENTRY_ID UINT64_MAX
#define FRAME_VERSION 3

struct interpreter {
    uint64_t address, pc; /* it stops once `address` has passed `pc` */
    uint64_t code_step, data_step;
    struct call_frame *frame;
    struct call_frame initial;
};

static struct cursor take_entry(struct cursor *entries)
{
    entries->failed |= cursor_uint(entries, 4) != WIDE_FORM;
    return cursor_over(cursor_bytes(entries, cursor_uint(entries, 8)));
}

static uint8_t read_register(struct cursor *in)
{
    const uint64_t number = cursor_varint(in) - ((uint64_t)REGISTER_CLASS_GENERAL << 24);
    return (uint8_t)min_u64(number, GENERAL_REGISTERS);
}

/* Runs one call frame instruction. An opcode that ptxas does not write fails the cursor. */
static void run_instruction(struct interpreter *state, struct cursor *in)
{
    struct call_frame *frame = state->frame;
    uint8_t number;
    switch (cursor_u8(in)) {
    case DW_CFA_nop:
        break;
    case DW_CFA_advance_loc4:
        state->address += cursor_uint(in, 4) * state->code_step;
        break;
    case DW_CFA_def_cfa:
        frame->stack_register = read_register(in);
        frame->size = (uint32_t)cursor_varint_up_to(in, UINT32_MAX);
        break;
    case DW_CFA_undefined:
        frame->saved[read_register(in)].kind = SAVED_NOWHERE;
        break;
    case DW_CFA_same_value:
        frame->saved[read_register(in)].kind = SAVED_IN_PLACE;
        break;
    case DW_CFA_offset_extended:
        number = read_register(in);
        frame->saved[number] = (struct saved_register){
            SAVED_ON_STACK, (uint32_t)(cursor_varint(in) * state->data_step)};
        break;
    case DW_CFA_restore_extended:
        number = read_register(in);
        frame->saved[number] = state->initial.saved[number];
        break;
    default:
        in->failed = true;
    }
}

static bool run_instructions(struct interpreter *state, struct cursor *in)
{
    while (cursor_has_more(in) && state->address <= state->pc)
        run_instruction(state, in);
    return !in->failed;
}

static bool run_common_entry(struct interpreter *state, struct bytes section, uint64_t offset)
{
    struct cursor entries = cursor_over(section);
    cursor_bytes(&entries, offset);
    struct cursor in = take_entry(&entries);
    if (cursor_uint(&in, 8) != COMMON_ENTRY_ID || cursor_u8(&in) != FRAME_VERSION ||
        *cursor_string(&in))
        return false;
    state->code_step = cursor_varint(&in);
    state->data_step = (uint64_t)cursor_signed_varint(&in);
    state->frame->return_register = read_register(&in);
    const bool ran = run_instructions(state, &in);
    state->initial = *state->frame;
    return ran;
}

struct error *call_frame_at(struct cubin *cubin, uint64_t pc, struct call_frame *frame)
{
    struct bytes section;
    *frame = (struct call_frame){.stack_register = GENERAL_REGISTERS};
    TRY(cubin_load_named(cubin, ".debug_frame", &section));
    for (struct cursor entries = cursor_over(section); cursor_has_more(&entries);) {
        struct cursor in = take_entry(&entries);
        const uint64_t common = cursor_uint(&in, 8), start = cursor_uint(&in, 8);
        if (common == COMMON_ENTRY_ID || pc - start >= cursor_uint(&in, 8))
            continue;
        struct interpreter state = {start, pc, .frame = frame};
        frame->known = run_common_entry(&state, section, common) && run_instructions(&state, &in) &&
                       frame->stack_register < GENERAL_REGISTERS;
        break;
    }
    return NULL;
}
