#include "pack/codec/cubin_runs.h"

#include "base/limits.h"
#include "pack/codec/instruction.h"

/* From sm_100 on, a cubin has a second set of tables. */
#define SHT_SECOND_RELA 0x70000082
#define SHT_SECOND_SYMTAB 0x70000085

/* Functions are aligned to at most this. Taking the padding for code keeps all of them one run. */
#define LONGEST_PADDING 1024

struct stretch {
    struct extent extent;
    uint8_t sort;
};

struct finder {
    struct extent cubin, slice;
    VECTOR(struct stretch) found;
};

static void finder_release(struct finder *finder)
{
    free(finder->found.items);
}

static uint16_t stride_of(uint8_t sort)
{
    return (uint16_t)(sort == SORT_CODE ? INSTRUCTION_SIZE : table_row_size(sort));
}

static uint8_t sort_of(const Elf64_Shdr *header)
{
    switch (header->sh_type) {
    case SHT_PROGBITS:
        return header->sh_flags & SHF_EXECINSTR ? SORT_CODE : TABLE_NONE;
    case SHT_SYMTAB:
    case SHT_SECOND_SYMTAB:
        return TABLE_SYMBOLS;
    case SHT_RELA:
    case SHT_SECOND_RELA:
        return TABLE_RELA;
    case SHT_REL:
        return TABLE_REL;
    default:
        return TABLE_NONE;
    }
}

/* Notes the whole rows of a part of the cubin that lie within the slice. */
static struct error *note(struct finder *finder, uint64_t offset, uint64_t size, uint8_t sort)
{
    if (sort == TABLE_NONE || !range_fits(offset, size, finder->cubin.size))
        return NULL;
    const uint64_t stride = stride_of(sort);
    uint64_t start = finder->cubin.offset + offset;
    const uint64_t end = min_u64(start + size, extent_end(finder->slice));
    if (start < finder->slice.offset)
        start += (finder->slice.offset - start + stride - 1) / stride * stride;
    if (start + stride > end)
        return NULL;
    return VECTOR_PUSH(&finder->found,
                       (struct stretch){{start, (end - start) / stride * stride}, sort});
}

struct error *cubin_each_header(struct source *source, struct extent cubin, struct elf_table *table,
                                cubin_header_visitor *visit, void *context)
{
    *table = (struct elf_table){0};
    TRY(error_ignore_malformed(elf_table_locate(source, cubin, table)));
    if (table->count > LIMIT_CUBIN_SECTIONS || elf_table_end(table) > extent_end(cubin))
        table->count = 0;
    Elf64_Shdr batch[256];
    for (uint64_t first = 0; first < table->count; first += COUNT_OF(batch)) {
        const size_t count = min_u64(COUNT_OF(batch), table->count - first);
        TRY(elf_table_read(table, first, count, batch));
        for (size_t i = 0; i < count; i++)
            TRY(visit(context, &batch[i]));
    }
    return NULL;
}

static struct error *note_section(void *finder, const Elf64_Shdr *header)
{
    return note(finder, header->sh_offset, header->sh_size, sort_of(header));
}

static struct error *find_stretches(struct finder *finder, struct source *source)
{
    struct elf_table table;
    TRY(cubin_each_header(source, finder->cubin, &table, note_section, finder));
    return note(finder, table.offset - finder->cubin.offset, table.count * ELF_SECTION_HEADER_SIZE,
                TABLE_HEADERS);
}

/* A total order, so that the runs do not depend on how qsort treats ties. */
static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return compare_u64(a->extent.offset, b->extent.offset)
               ?: compare_u64(a->extent.size, b->extent.size)
               ?: compare_u64(a->sort, b->sort);
}

/* Extends the last run if it is of this sort, and not among the `first` that were there before. */
static struct error *add_run(row_run_list *runs, size_t first, uint64_t size, uint8_t sort)
{
    if (!size)
        return NULL;
    if (runs->count == first || runs->items[runs->count - 1].sort != sort)
        return VECTOR_PUSH(runs, (struct row_run){(uint32_t)size, stride_of(sort), sort});
    runs->items[runs->count - 1].size += (uint32_t)size;
    return NULL;
}

struct error *cubin_runs(struct source *source, struct extent cubin, struct extent slice,
                         row_run_list *runs)
{
    SCOPED(finder_release) struct finder finder = {cubin, slice};
    TRY(find_stretches(&finder, source));
    VECTOR_SORT(&finder.found, compare_stretches);
    const size_t first = runs->count;
    uint64_t done = slice.offset;
    uint8_t previous = TABLE_NONE;
    VECTOR_EACH (stretch, &finder.found) {
        if (stretch->extent.offset < done)
            continue;
        const uint64_t gap = stretch->extent.offset - done;
        const bool is_padding = previous == SORT_CODE && stretch->sort == SORT_CODE &&
                                gap < LONGEST_PADDING && gap % INSTRUCTION_SIZE == 0;
        TRY(add_run(runs, first, gap, is_padding ? SORT_CODE : TABLE_NONE));
        TRY(add_run(runs, first, stretch->extent.size, stretch->sort));
        done = extent_end(stretch->extent);
        previous = stretch->sort;
    }
    return add_run(runs, first, extent_end(slice) - done, TABLE_NONE);
}
