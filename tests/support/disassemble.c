/*
 * For test_sass.py. `disassemble ARCHITECTURE` decodes standard input, and prints for each
 * instruction, between tabs: its row of the table, how much is known, its text or else its name,
 * the registers that it writes, and those that it reads. `disassemble` lists the rows, each with
 * the architectures that it claims.
 */
#include "sass/table/table.h"

#include <stdio.h>

static void list_rows(void)
{
    for (size_t family = 0; sass_table[family]; family++)
        for (const struct sass_encoding *row = sass_table[family]; row->name; row++)
            printf("%s:%x:%x:%td\t%u\n", row->name, row->opcode, row->forms,
                   row - sass_table[family], row->on);
}

static void print_row(const struct sass_encoding *wanted)
{
    for (size_t family = 0; sass_table[family]; family++)
        for (const struct sass_encoding *row = sass_table[family]; row->name; row++)
            if (row == wanted)
                printf("%s:%x:%x:%td", row->name, row->opcode, row->forms,
                       row - sass_table[family]);
}

static void print_run(const char *kind, unsigned first, unsigned count, unsigned none)
{
    for (unsigned i = 0; first != none && i < count; i++)
        printf("%s%u ", kind, first + i);
}

static void print_registers(const struct sass_operand *operand)
{
    const enum sass_kind kind = operand->kind;
    if (kind == SASS_REGISTER || kind == SASS_UNIFORM)
        print_run(kind == SASS_UNIFORM ? "UR" : "R", operand->number, operand->words, SASS_ZERO);
    if (kind == SASS_PREDICATE || kind == SASS_UNIFORM_PREDICATE)
        print_run(kind == SASS_PREDICATE ? "P" : "UP", operand->number, 1, SASS_TRUE);
    if (kind == SASS_PREDICATES || kind == SASS_UNIFORM_PREDICATES)
        for (unsigned i = 0; i < SASS_TRUE; i++)
            print_run(kind == SASS_PREDICATES ? "P" : "UP", i, operand->value >> i & 1, SASS_TRUE);
    if (kind == SASS_ADDRESS || kind == SASS_CONSTANT) {
        print_run("R", operand->number, kind == SASS_ADDRESS ? operand->words : 1, SASS_ZERO);
        print_run("UR", operand->uniform, operand->uniform_words, SASS_ZERO);
    }
}

static void print_instruction(const struct sass_instruction *instruction, struct buffer *text)
{
    static const char *const knowledge[] = {"unknown", "writes", "full"};
    text->size = 0;
    if (!sass_print(instruction, text))
        buffer_text(text, instruction->name ?: "");
    print_row(instruction->encoding);
    printf("\t%s\t%s\t", knowledge[instruction->known], buffer_string(text));
    for (unsigned i = 0; i < instruction->output_count; i++)
        print_registers(&instruction->outputs[i]);
    putchar('\t');
    print_registers(&instruction->guard);
    for (unsigned i = 0; i < instruction->input_count; i++)
        print_registers(&instruction->inputs[i]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    SCOPED(buffer_release) struct buffer text = {0};
    uint8_t bytes[SASS_SIZE];
    if (argc < 2) {
        list_rows();
        return 0;
    }
    for (uint64_t address = 0; fread(bytes, sizeof bytes, 1, stdin); address += SASS_SIZE) {
        struct sass_instruction instruction;
        sass_decode((unsigned)strtoul(argv[1], NULL, 10), bytes, address, &instruction);
        print_instruction(&instruction, &text);
    }
    return 0;
}
