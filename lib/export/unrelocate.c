#include "export/unrelocate.h"

#include "code/cubin_file.h"

/* The relocations that store a whole address. The others fill in parts of instructions. */
enum {
    R_CUDA_64 = 2,
    R_CUDA_G64 = 4,
};

struct image {
    struct buffer *bytes;
    struct cubin_file file; /* with the section headers as the driver left them */
};

static void image_release(struct image *image)
{
    cubin_file_release(&image->file);
}

/* The `size` bytes at `offset` in a section, or NULL if the cubin does not hold them. */
static uint8_t *bytes_in(const struct image *image, uint64_t index, uint64_t offset, size_t size)
{
    if (index >= image->file.sections.count)
        return NULL;
    const Elf64_Shdr *section = &image->file.sections.items[index];
    if (section->sh_type == SHT_NOBITS || !range_fits(offset, size, section->sh_size) ||
        !range_fits(section->sh_offset, section->sh_size, image->bytes->size))
        return NULL;
    return image->bytes->data + section->sh_offset + offset;
}

static uint8_t *symbol_in(const struct image *image, uint64_t table, uint64_t number)
{
    return bytes_in(image, table, number * ELF_SYMBOL_SIZE, ELF_SYMBOL_SIZE);
}

/* Turns the address at `word` into an offset, if it lies in the section that defines `symbol`. */
static void make_relative(const struct image *image, const uint8_t *symbol, uint8_t *word)
{
    const uint16_t index = load_u16(symbol + offsetof(Elf64_Sym, st_shndx));
    if (index >= image->file.sections.count || index >= SHN_LORESERVE)
        return;
    const Elf64_Shdr *section = &image->file.sections.items[index];
    const uint64_t offset = load_u64(word) - section->sh_addr;
    if (offset <= section->sh_size)
        store_u64(word, offset);
}

static void unrelocate_symbols(const struct image *image, size_t table)
{
    uint8_t *symbol;
    for (uint64_t number = 0; (symbol = symbol_in(image, table, number)); number++)
        make_relative(image, symbol, symbol + offsetof(Elf64_Sym, st_value));
}

static void unrelocate_words(const struct image *image, size_t table)
{
    const Elf64_Shdr *header = &image->file.sections.items[table];
    const size_t size = relocation_size(header);
    const uint8_t *entry;
    for (uint64_t at = 0; (entry = bytes_in(image, table, at, size)); at += size) {
        const uint64_t info = load_u64(entry + offsetof(Elf64_Rel, r_info));
        const uint8_t *symbol = symbol_in(image, header->sh_link, ELF64_R_SYM(info));
        uint8_t *word = bytes_in(image, header->sh_info, load_u64(entry), sizeof(uint64_t));
        if (symbol && word && (ELF64_R_TYPE(info) == R_CUDA_64 || ELF64_R_TYPE(info) == R_CUDA_G64))
            make_relative(image, symbol, word);
    }
}

struct error *cubin_unrelocate(struct buffer *bytes)
{
    OWNED(source_close) struct source *source = NULL;
    SCOPED(image_release) struct image image = {bytes};
    TRY(source_from_memory(buffer_bytes(bytes), &source));
    TRY(cubin_file_open(source, (struct extent){0, bytes->size}, &image.file));
    for (size_t i = 0; i < image.file.sections.count; i++) {
        const Elf64_Shdr *header = &image.file.sections.items[i];
        uint8_t *stored = bytes->data + image.file.table_offset + i * ELF_SECTION_HEADER_SIZE;
        store_u64(stored + offsetof(Elf64_Shdr, sh_addr), 0);
        if (header->sh_type == SHT_SYMTAB)
            unrelocate_symbols(&image, i);
        else if (relocation_size(header))
            unrelocate_words(&image, i);
    }
    return NULL;
}
