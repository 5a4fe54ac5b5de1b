#include "sass/relocate.h"

#include "base/cursor.h"
#include "sass/instruction.h"

/* Each kind of relocation copies one or two runs of an address's bits into an instruction. */
static const struct run {
    uint8_t type, from, to, count;
} runs[] = {
    {56, 0, 32, 32},                    /* the low word, as an immediate */
    {57, 32, 32, 32},                   /* the high word */
    {58, 2, 34, 47},                    /* the target of a call, before sm_90 */
    {75, 2, 16, 8},   {75, 10, 34, 47}, /* the same from sm_90 */
};

static void copy_bits(const struct run *run, uint64_t address, uint8_t *instruction)
{
    for (unsigned i = 0; i < run->count; i++) {
        const unsigned to = run->to + i, bit = address >> (run->from + i) & 1;
        instruction[to / 8] = (uint8_t)((instruction[to / 8] & ~(1U << to % 8)) | bit << to % 8);
    }
}

/* `code` starts `start` bytes into the section that `table` is about. */
static struct error *apply(struct cubin *cubin, struct cubin_section *table, uint64_t start,
                           struct buffer *code)
{
    const struct cubin_section *symbols = table ? cubin_section(cubin, table->link) : NULL;
    if (!symbols)
        return NULL;
    struct bytes entries;
    TRY(cubin_load(cubin, table, &entries));
    for (struct cursor in = cursor_over(entries); cursor_has_more(&in);) {
        const uint64_t at = cursor_uint(&in, 8) - start;
        const uint64_t info = cursor_uint(&in, 8);
        const uint64_t addend = table->type == SHT_RELA ? cursor_uint(&in, 8) : 0;
        const uint64_t symbol_at = ELF64_R_SYM(info) * ELF_SYMBOL_SIZE;
        if (in.failed || !range_fits(at, SASS_SIZE, code->size) ||
            !range_fits(symbol_at, ELF_SYMBOL_SIZE, symbols->bytes.size))
            continue;
        Elf64_Sym symbol;
        TRY(elf_read_symbols(cubin->source, symbols->bytes.offset + symbol_at, 1, &symbol));
        for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++)
            if (run->type == ELF64_R_TYPE(info))
                copy_bits(run, symbol.st_value + addend, code->data + at);
    }
    return NULL;
}

struct error *sass_relocate(struct cubin *cubin, const struct cubin_section *section,
                            uint64_t address, struct buffer *code)
{
    const uint64_t start = address - section->address;
    TRY(apply(cubin, cubin_find(cubin, ".rela", section->name), start, code));
    return apply(cubin, cubin_find(cubin, ".rel", section->name), start, code);
}
