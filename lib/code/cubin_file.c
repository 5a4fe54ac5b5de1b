#include "code/cubin_file.h"

#include "base/limits.h"

/* NVIDIA's own types for variables without contents, which some cubins use for SHT_NOBITS. */
#define SHT_CUDA_GLOBAL (SHT_LOPROC + 7)
#define SHT_CUDA_LOCAL (SHT_LOPROC + 9)
#define SHT_CUDA_SHARED (SHT_LOPROC + 10)
#define SHT_CUDA_RESERVED_SHARED (SHT_LOPROC + 21)

bool cubin_section_is_in_file(const Elf64_Shdr *section)
{
    const uint32_t type = section->sh_type;
    const bool empty = type == SHT_NULL || type == SHT_NOBITS || type == SHT_CUDA_GLOBAL ||
                       type == SHT_CUDA_LOCAL || type == SHT_CUDA_SHARED ||
                       type == SHT_CUDA_RESERVED_SHARED;
    return !empty;
}

static uint64_t size_in_file(const Elf64_Shdr *section)
{
    return cubin_section_is_in_file(section) ? section->sh_size : 0;
}

/* Sections that share their bytes over and over could keep us busy for hours. */
static struct error *check_sizes(const struct cubin_file *file)
{
    uint64_t total = 0;
    VECTOR_EACH (section, &file->sections) {
        const uint64_t size = size_in_file(section);
        if (size && !range_fits(section->sh_offset, size, file->extent.size))
            return error_new(ERROR_CORRUPT, "a section reaches past the end of its cubin");
        total += size;
    }
    return total > 2 * file->extent.size
               ? error_new(ERROR_CORRUPT, "a cubin's tables are larger than the cubin")
               : NULL;
}

struct error *cubin_file_open(struct source *source, struct extent extent, struct cubin_file *file)
{
    struct elf_table table = {0};
    *file = (struct cubin_file){source, extent};
    TRY(elf_table_locate(source, extent, &table));
    if (elf_table_end(&table) > extent_end(extent))
        return error_new(ERROR_TRUNCATED, "a cubin ends before its section table does");
    if (table.count > LIMIT_CUBIN_SECTIONS)
        return error_new(ERROR_LIMIT, "a cubin has too many sections");
    TRY(VECTOR_RESERVE(&file->sections, table.count));
    TRY(elf_table_read(&table, 0, table.count, file->sections.items));
    file->sections.count = table.count;
    file->table_offset = table.offset - extent.offset;
    file->names_index = table.names;
    TRY(check_sizes(file));
    return table.names < table.count
               ? cubin_file_load(file, &file->sections.items[table.names], &file->names)
               : NULL;
}

void cubin_file_release(struct cubin_file *file)
{
    free(file->sections.items);
    buffer_release(&file->names);
}

const char *cubin_file_name(const struct cubin_file *file, const Elf64_Shdr *section)
{
    return bytes_string_at(buffer_bytes(&file->names), section->sh_name, LIMIT_SYMBOL_LENGTH) ?: "";
}

struct error *cubin_file_load(const struct cubin_file *file, const Elf64_Shdr *section,
                              struct buffer *contents)
{
    const uint64_t size = size_in_file(section);
    contents->size = 0;
    if (size > LIMIT_CUBIN_LOADED)
        return error_new(ERROR_LIMIT, "a section of a cubin is too large to hold");
    return size
               ? source_load(file->source, file->extent.offset + section->sh_offset, size, contents)
               : NULL;
}
