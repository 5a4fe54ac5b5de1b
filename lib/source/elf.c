#include "source/elf.h"

#include <libelf.h>
#include <pthread.h>

_Static_assert(sizeof(Elf64_Ehdr) == ELF_HEADER_SIZE, "converted in place");
_Static_assert(sizeof(Elf64_Shdr) == ELF_SECTION_HEADER_SIZE, "converted in place");
_Static_assert(sizeof(Elf64_Sym) == ELF_SYMBOL_SIZE, "converted in place");

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

/* Converts whole structures in place, from the file's byte order to the host's or back. */
static void convert(__typeof__(elf64_xlatetom) *direction, Elf_Type type, void *items, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    Elf_Data data = {.d_buf = items, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    if (size)
        direction(&data, &data, ELFDATA2LSB);
}

static bool starts_as_elf64(struct bytes head)
{
    static const uint8_t start[] = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    return memcmp(head.data, start, min_u64(head.size, sizeof start)) == 0;
}

struct error *elf_decode_header(struct bytes head, Elf64_Ehdr *header)
{
    if (head.size < ELF_HEADER_SIZE)
        return error_new(ERROR_TRUNCATED,
                         "truncated: only %zu of the ELF header's 64 bytes arrived", head.size);
    if (!starts_as_elf64(head))
        return error_new(ERROR_FOREIGN, "not a 64-bit little-endian ELF file");
    memcpy(header, head.data, sizeof *header);
    convert(elf64_xlatetom, ELF_T_EHDR, header, sizeof *header);
    return NULL;
}

static const char *what_else(struct bytes head)
{
    if (!head.size)
        return "it is empty";
    if (memcmp(head.data, ELFMAG, min_u64(head.size, SELFMAG)) != 0)
        return "it is not an ELF file";
    if (!starts_as_elf64(head))
        return "it is a 32-bit or big-endian ELF file";
    if (head.size < offsetof(Elf64_Ehdr, e_version))
        return NULL;
    const bool core = load_u16(head.data + offsetof(Elf64_Ehdr, e_type)) == ET_CORE;
    if (load_u16(head.data + offsetof(Elf64_Ehdr, e_machine)) == ELF_MACHINE_CUDA)
        return core ? NULL : "it is a cubin (GPU code); try nvdisasm";
    return core ? "it is a host CPU core dump; try gdb" : "it is a host CPU program or library";
}

struct error *elf_check_is_dump(struct bytes head)
{
    const char *reason = what_else(head);
    return reason ? error_new(ERROR_FOREIGN, "not a CUDA core dump: %s", reason) : NULL;
}

bool elf_starts_dump(struct bytes head)
{
    return head.size >= ELF_HEADER_SIZE && !what_else(head);
}

/* Figures too large for the ELF header stand in the table's first entry. */
static struct error *read_extended_numbers(struct elf_table *table)
{
    Elf64_Shdr first;
    TRY(elf_table_read(table, 0, 1, &first));
    if (!table->count)
        table->count = first.sh_size;
    if (table->names == SHN_XINDEX)
        table->names = first.sh_link;
    return NULL;
}

struct error *elf_table_locate(struct source *source, struct extent file, struct elf_table *table)
{
    uint8_t head[ELF_HEADER_SIZE];
    const size_t size = min_u64(file.size, sizeof head);
    Elf64_Ehdr header = {0};
    TRY(source_read(source, file.offset, head, size));
    TRY(elf_decode_header((struct bytes){head, size}, &header));
    if (header.e_shoff < ELF_HEADER_SIZE || header.e_shoff > INT64_MAX)
        return error_new(ERROR_CORRUPT, "the ELF header points to no section table");
    if (header.e_shentsize != ELF_SECTION_HEADER_SIZE)
        return error_new(ERROR_CORRUPT, "the ELF header gives section headers %u bytes, not 64",
                         header.e_shentsize);
    *table =
        (struct elf_table){source, file.offset + header.e_shoff, header.e_shnum, header.e_shstrndx};
    const bool extended = !table->count || table->names == SHN_XINDEX;
    return extended && range_fits(header.e_shoff, ELF_SECTION_HEADER_SIZE, file.size)
               ? read_extended_numbers(table)
               : NULL;
}

uint64_t elf_table_end(const struct elf_table *table)
{
    const uint64_t count = max_u64(table->count, 1);
    return count > (UINT64_MAX - table->offset) / ELF_SECTION_HEADER_SIZE
               ? UINT64_MAX
               : table->offset + count * ELF_SECTION_HEADER_SIZE;
}

struct error *elf_table_read(const struct elf_table *table, uint64_t first, size_t count,
                             Elf64_Shdr *headers)
{
    const size_t size = count * ELF_SECTION_HEADER_SIZE;
    TRY(source_read(table->source, table->offset + first * ELF_SECTION_HEADER_SIZE, headers, size));
    convert(elf64_xlatetom, ELF_T_SHDR, headers, size);
    return NULL;
}

struct error *elf_read_symbols(struct source *source, uint64_t offset, size_t count,
                               Elf64_Sym *symbols)
{
    TRY(source_read(source, offset, symbols, count * ELF_SYMBOL_SIZE));
    convert(elf64_xlatetom, ELF_T_SYM, symbols, count * ELF_SYMBOL_SIZE);
    return NULL;
}

void elf_encode_header(const Elf64_Ehdr *header, uint8_t bytes[ELF_HEADER_SIZE])
{
    Elf64_Ehdr copy = *header;
    convert(elf64_xlatetof, ELF_T_EHDR, &copy, sizeof copy);
    memcpy(bytes, &copy, sizeof copy);
}

void elf_append_section_header(struct buffer *out, const Elf64_Shdr *header)
{
    Elf64_Shdr copy = *header;
    convert(elf64_xlatetof, ELF_T_SHDR, &copy, sizeof copy);
    buffer_append(out, &copy, sizeof copy);
}
