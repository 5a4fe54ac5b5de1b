/*
 * Reads the ELF structures of dumps and cubins by range, and uses libelf only to convert them.
 * libelf's own reader holds every section header in memory, and treats a truncated file as empty.
 */
#pragma once

#include "source/source.h"

#include <elf.h>

#define ELF_HEADER_SIZE ((size_t)64)
#define ELF_SECTION_HEADER_SIZE ((size_t)64)
#define ELF_SYMBOL_SIZE ((size_t)24)
#define ELF_MACHINE_CUDA 190

/* Fails, saying what the file is instead, unless `head` starts a dump, perhaps a truncated one. */
struct error *elf_check_is_dump(struct bytes head);

/* Whether these bytes are the whole ELF header of a dump. */
bool elf_starts_dump(struct bytes head);

/* Decodes the first ELF_HEADER_SIZE bytes of a 64-bit little-endian file. */
struct error *elf_decode_header(struct bytes head, Elf64_Ehdr *header);

struct elf_table {
    struct source *source;
    uint64_t offset; /* in `source` */
    uint64_t count;  /* 0 if the count is kept in entry 0, and that entry is missing */
    uint64_t names;  /* the index of the section names */
};

/* Finds the section table of the ELF file at `file`. It may reach past the file's end. */
struct error *elf_table_locate(struct source *source, struct extent file, struct elf_table *table);

/* Where the table ends, assuming one entry if the count is unknown. Saturates on overflow. */
uint64_t elf_table_end(const struct elf_table *table);

struct error *elf_table_read(const struct elf_table *table, uint64_t first, size_t count,
                             Elf64_Shdr *headers);

struct error *elf_read_symbols(struct source *source, uint64_t offset, size_t count,
                               Elf64_Sym *symbols);

void elf_encode_header(const Elf64_Ehdr *header, uint8_t bytes[ELF_HEADER_SIZE]);
void elf_append_section_header(struct buffer *out, const Elf64_Shdr *header);
