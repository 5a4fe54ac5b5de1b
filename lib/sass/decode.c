/* Finds the row of the table that fits an instruction. */
#include "sass/fields.h"

#define OPCODE_BITS 9

const struct sass_encoding *const sass_table[] = {
    sass_integers, sass_reals, sass_memory, sass_async, sass_control, sass_others, NULL,
};

/* The set with just that architecture; empty if it is not known. */
static unsigned set_of(uint64_t architecture)
{
    static const uint8_t known[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
    for (unsigned i = 0; i < COUNT_OF(known); i++)
        if (known[i] == architecture)
            return 1U << i;
    return 0;
}

unsigned sass_architecture(uint64_t sm_major, uint64_t sm_minor)
{
    const uint64_t number = sm_major * 10 + sm_minor;
    return sm_major < 100 && sm_minor < 10 && set_of(number) ? (unsigned)number : 0;
}

static bool has_opcode(const struct sass_encoding *row, uint64_t bits)
{
    const unsigned forms = row->forms ?: 1U << (row->opcode >> OPCODE_BITS);
    return (row->opcode ^ bits) % (1 << OPCODE_BITS) == 0 && forms >> (bits >> OPCODE_BITS) % 8 & 1;
}

static const struct field *fields_of(const struct sass_encoding *row)
{
    while (!row->fields)
        row--;
    return row->fields;
}

static enum sass_flow flow_of(enum sass_operation operation)
{
    static const uint8_t flows[OP_COUNT] = {
        [OP_BRA] = SASS_BRANCH, [OP_BRX] = SASS_INDIRECT, [OP_CALL] = SASS_CALL,
        [OP_RET] = SASS_RETURN, [OP_EXIT] = SASS_EXIT,
    };
    return flows[operation];
}

/*
 * Sets the members that follow from the operands: the flow, its target and whether it is
 * conditional.
 */
static void sum_up(struct sass_instruction *instruction)
{
    const struct sass_operand *inputs = instruction->inputs;
    if (instruction->operation == OP_R2P)
        instruction->outputs[0].value = inputs[1].value % (1 << SASS_TRUE);
    instruction->flow = flow_of(instruction->operation);
    if (instruction->flow == SASS_NEXT)
        return;
    const bool branches = instruction->flow == SASS_BRANCH;
    instruction->conditional = !sass_always_holds(&instruction->guard) ||
                               !sass_always_holds(&inputs[0]) || sass_has(instruction, MOD_DIV) ||
                               sass_has(instruction, MOD_CONV) ||
                               (branches && inputs[2].kind && !sass_always_holds(&inputs[2]));
    if (branches || (instruction->flow == SASS_CALL && !inputs[2].kind))
        instruction->target = inputs[1].value;
}

static void clear(struct sass_instruction *instruction)
{
    memset(instruction, 0, offsetof(struct sass_instruction, architecture));
    instruction->encoding = NULL;
}

static bool read_row(const struct sass_encoding *row, unsigned on,
                     struct sass_instruction *instruction, struct spelling *spelling)
{
    clear(instruction);
    instruction->known = row->operation == OP_OTHER ? SASS_WRITES : SASS_FULL;
    instruction->operation = row->operation;
    instruction->name = row->name;
    instruction->uniform = row->traits & UNIFORM;
    instruction->changes_memory = row->traits & STORES;
    instruction->encoding = row;
    return fields_read(fields_of(row), on, instruction, spelling);
}

void sass_spell(struct sass_instruction *instruction, struct spelling *spelling)
{
    const unsigned on = set_of(instruction->architecture);
    for (const struct sass_encoding *const *family = sass_table; *family; family++)
        for (const struct sass_encoding *row = *family; row->name; row++)
            if (has_opcode(row, instruction->bits[0]) && row->on & on &&
                read_row(row, on, instruction, spelling)) {
                sum_up(instruction);
                return;
            }
    clear(instruction);
}

void sass_decode(unsigned architecture, const uint8_t *bytes, uint64_t address,
                 struct sass_instruction *instruction)
{
    struct spelling spelling;
    instruction->architecture = architecture;
    instruction->address = address;
    instruction->bits[0] = load_u64(bytes);
    instruction->bits[1] = load_u64(bytes + 8);
    sass_spell(instruction, &spelling);
}
