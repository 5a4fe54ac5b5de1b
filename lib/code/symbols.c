#include "code/symbols.h"

#define SYMBOL_BATCH 256
#define STO_CUDA_KERNEL 0x10

struct reader {
    struct cubin *cubin;
    struct symbols *symbols;
    uint64_t table; /* its offset in the source */
    struct bytes names;
    struct bytes wide_indexes; /* of the symbols whose section is SHN_XINDEX */
};

static struct cubin_section *section_of_type(const struct cubin *cubin, uint32_t type)
{
    VECTOR_EACH (section, &cubin->sections)
        if (section->type == type)
            return section;
    return NULL;
}

static const struct cubin_section *section_of_symbol(const struct reader *reader,
                                                     const Elf64_Sym *entry, uint64_t number)
{
    if (entry->st_shndx == SHN_XINDEX && range_fits(number * 4, 4, reader->wide_indexes.size))
        return cubin_section(reader->cubin, load_u32(reader->wide_indexes.data + number * 4));
    return entry->st_shndx < SHN_LORESERVE ? cubin_section(reader->cubin, entry->st_shndx) : NULL;
}

/* The optimiser gives each kernel its own copy of a callee, and calls it "$kernel$callee". */
static const char *callee_name(const char *name)
{
    const char *separator = name[0] == '$' ? strchr(name + 1, '$') : NULL;
    return separator && separator[1] ? separator + 1 : name;
}

static enum symbol_space space_of(const struct cubin_section *section)
{
    if (text_after(section->name, ".nv.constant"))
        return SYMBOL_CONSTANT;
    return text_after(section->name, ".nv.shared") ? SYMBOL_SHARED : SYMBOL_GLOBAL;
}

static struct error *add_symbol(const struct reader *reader, const Elf64_Sym *entry,
                                uint64_t number)
{
    const unsigned type = ELF64_ST_TYPE(entry->st_info);
    struct symbol symbol = {entry->st_value, entry->st_size,
                            .section = section_of_symbol(reader, entry, number)};
    if (!symbol.section || !symbol.size)
        return NULL;
    const bool function = type == STT_FUNC && symbol.section->address;
    symbol.space = function ? SYMBOL_CODE : space_of(symbol.section);
    if (!function && (type != STT_OBJECT || (!symbol.address && symbol.space != SYMBOL_SHARED)))
        return NULL;
    symbol.entry = reader->table + number * ELF_SYMBOL_SIZE;
    symbol.index = (uint32_t)number;
    symbol.name = cubin_string(reader->names, entry->st_name);
    if (!symbol.name || !symbol.name[0])
        return NULL;
    TRY(cubin_charge(reader->cubin, 2 * sizeof symbol));
    if (!function)
        return VECTOR_PUSH(&reader->symbols->variables, symbol);
    symbol.name = callee_name(symbol.name);
    symbol.is_kernel = entry->st_other & STO_CUDA_KERNEL;
    return VECTOR_PUSH(&reader->symbols->functions, symbol);
}

/* Sorts by address, with an enclosing symbol before the symbols inside it. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return compare_u64(a->address, b->address) ?: compare_u64(b->size, a->size)
                                                      ?: strcmp(a->name, b->name);
}

struct error *symbols_read(struct cubin *cubin, struct symbols *symbols)
{
    const struct cubin_section *table = section_of_type(cubin, SHT_SYMTAB);
    if (!table)
        return NULL;
    struct reader reader = {cubin, symbols, .table = table->bytes.offset};
    TRY(cubin_load(cubin, cubin_section(cubin, table->link), &reader.names));
    TRY(cubin_load(cubin, section_of_type(cubin, SHT_SYMTAB_SHNDX), &reader.wide_indexes));
    const uint64_t total = table->bytes.size / ELF_SYMBOL_SIZE;
    Elf64_Sym batch[SYMBOL_BATCH];
    for (uint64_t first = 0; first < total; first += SYMBOL_BATCH) {
        const size_t count = min_u64(SYMBOL_BATCH, total - first);
        TRY(elf_read_symbols(cubin->source, table->bytes.offset + first * ELF_SYMBOL_SIZE, count,
                             batch));
        for (size_t i = 0; i < count; i++)
            TRY(add_symbol(&reader, &batch[i], first + i));
    }
    VECTOR_SORT(&symbols->functions, compare_symbols);
    VECTOR_SORT(&symbols->variables, compare_symbols);
    return NULL;
}

void symbols_release(struct symbols *symbols)
{
    free(symbols->functions.items);
    free(symbols->variables.items);
    *symbols = (struct symbols){0};
}

static const struct symbol *if_holds(const struct symbol *symbol, uint64_t address)
{
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

static const struct symbol *last_function_from(const struct symbols *symbols, uint64_t address)
{
    const size_t rank = VECTOR_RANK(&symbols->functions, address, address);
    return rank ? &symbols->functions.items[rank - 1] : NULL;
}

const struct symbol *symbols_owner_of(const struct symbols *symbols, const struct symbol *function)
{
    const struct symbol *owner = last_function_from(symbols, function->section->address);
    return owner && owner->section == function->section ? owner : function;
}

const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *nearest = last_function_from(symbols, address);
    if (!nearest || if_holds(nearest, address))
        return nearest;
    return if_holds(symbols_owner_of(symbols, nearest), address);
}
