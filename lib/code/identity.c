#include "code/identity.h"

#include "base/limits.h"
#include "base/text.h"
#include "code/cubin_file.h"

#define INSTRUCTION_SIZE 16

/* The relocations that put half of an address into an instruction. */
enum {
    R_CUDA_LOW_WORD = 56,
    R_CUDA_HIGH_WORD = 57,
};

static struct error *hash_sizes(const struct elf_table *table, struct hash128 *identity)
{
    Elf64_Shdr batch[256];
    uint8_t sizes[COUNT_OF(batch) * sizeof(uint64_t)];
    for (uint64_t first = 0; first < table->count; first += COUNT_OF(batch)) {
        const size_t count = min_u64(COUNT_OF(batch), table->count - first);
        TRY(elf_table_read(table, first, count, batch));
        for (size_t i = 0; i < count; i++)
            store_u64(sizes + i * sizeof(uint64_t), batch[i].sh_size);
        *identity = hash128_chain(*identity, sizes, count * sizeof(uint64_t));
    }
    return NULL;
}

static struct error *hash_names(const struct elf_table *table, struct extent cubin,
                                struct hash128 *identity)
{
    Elf64_Shdr names = {0};
    if (table->names < table->count)
        TRY(elf_table_read(table, table->names, 1, &names));
    if (!range_fits(names.sh_offset, names.sh_size, cubin.size))
        return NULL;
    uint8_t piece[KIB(32)];
    for (uint64_t at = 0; at < names.sh_size; at += sizeof piece) {
        const size_t size = min_u64(sizeof piece, names.sh_size - at);
        TRY(source_read(table->source, cubin.offset + names.sh_offset + at, piece, size));
        *identity = hash128_chain(*identity, piece, size);
    }
    return NULL;
}

struct error *cubin_identity(struct source *source, struct extent cubin, struct hash128 *identity)
{
    *identity = hash128_chain_number((struct hash128){0}, cubin.size);
    struct elf_table table = {0};
    TRY(error_ignore_malformed(elf_table_locate(source, cubin, &table)));
    if (table.count > LIMIT_CUBIN_SECTIONS || elf_table_end(&table) > extent_end(cubin))
        return NULL;
    return hash_sizes(&table, identity) ?: hash_names(&table, cubin, identity);
}

/* Bank 0 is filled for each launch, and bank 4 holds only addresses. */
static bool holds_fixed_data(const char *name)
{
    const char *bank = text_after(name, ".nv.constant");
    return strcmp(name, ".nv.global.init") == 0 || (bank && *bank != '0' && *bank != '4');
}

/* In an instruction, an address is a 32-bit immediate, or a target in byte 2 and bytes 4 to 10. */
static void blank_address(uint8_t *place, size_t room, bool in_code, uint64_t type)
{
    if (!in_code) {
        memset(place, 0, min_u64(room, sizeof(uint64_t)));
    } else if (room >= INSTRUCTION_SIZE && (type == R_CUDA_LOW_WORD || type == R_CUDA_HIGH_WORD)) {
        memset(place + 4, 0, 4);
    } else if (room >= INSTRUCTION_SIZE) {
        place[2] = 0;
        memset(place + 4, 0, 7);
    }
}

struct section_hasher {
    struct cubin_file file;
    struct map tables; /* relocation tables, keyed by target section and entry size */
    struct buffer contents, relocations;
};

static void section_hasher_release(struct section_hasher *hasher)
{
    cubin_file_release(&hasher->file);
    map_release(&hasher->tables);
    buffer_release(&hasher->contents);
    buffer_release(&hasher->relocations);
}

static struct error *blank_addresses(struct section_hasher *hasher, size_t index, size_t entry_size)
{
    const Elf64_Shdr *sections = hasher->file.sections.items;
    struct buffer *contents = &hasher->contents;
    size_t table;
    if (!map_get(&hasher->tables, map_key(index, entry_size), &table))
        return NULL;
    TRY(cubin_file_load(&hasher->file, &sections[table], &hasher->relocations));
    for (size_t at = 0; at + entry_size <= hasher->relocations.size; at += entry_size) {
        const uint8_t *entry = hasher->relocations.data + at;
        const uint64_t offset = load_u64(entry),
                       info = load_u64(entry + offsetof(Elf64_Rel, r_info));
        if (offset < contents->size)
            blank_address(contents->data + offset, contents->size - offset,
                          sections[index].sh_flags & SHF_EXECINSTR, ELF64_R_TYPE(info));
    }
    return NULL;
}

struct error *cubin_hash_sections(struct source *source, struct extent cubin,
                                  section_hash_visitor *visit, void *context)
{
    SCOPED(section_hasher_release) struct section_hasher hasher = {0};
    TRY(cubin_file_open(source, cubin, &hasher.file));
    const Elf64_Shdr *sections = hasher.file.sections.items;
    for (size_t i = 0; i < hasher.file.sections.count; i++)
        if (relocation_size(&sections[i]))
            TRY(map_put(&hasher.tables, map_key(sections[i].sh_info, relocation_size(&sections[i])),
                        i));
    for (size_t i = 0; i < hasher.file.sections.count; i++) {
        const char *name = cubin_file_name(&hasher.file, &sections[i]);
        const char *function = text_after(name, ".text.");
        if (!function && !holds_fixed_data(name))
            continue;
        TRY(cubin_file_load(&hasher.file, &sections[i], &hasher.contents));
        TRY(blank_addresses(&hasher, i, sizeof(Elf64_Rel)));
        TRY(blank_addresses(&hasher, i, sizeof(Elf64_Rela)));
        TRY(visit(context,
                  &(struct section_hash){function, sections[i].sh_addr, hasher.contents.size,
                                         hash128(hasher.contents.data, hasher.contents.size)}));
    }
    return NULL;
}
