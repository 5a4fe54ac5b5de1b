/* Reads a cubin as a plain ELF file, for code that hashes or rewrites it section by section. */
#pragma once

#include "base/alloc.h"
#include "source/elf.h"

struct cubin_file {
    struct source *source; /* borrowed */
    struct extent extent;
    VECTOR(Elf64_Shdr) sections;
    uint64_t table_offset; /* of the section headers, within the cubin */
    uint64_t names_index;
    struct buffer names;
};

/* Reads the section headers and their names. A section that reaches past the cubin is an error. */
struct error *cubin_file_open(struct source *source, struct extent extent, struct cubin_file *file);
void cubin_file_release(struct cubin_file *file);

/* Returns the section's name, which `file` owns, or "" if the name is lost. */
const char *cubin_file_name(const struct cubin_file *file, const Elf64_Shdr *section);

/* False for a section that takes no room in the file, whatever its size. */
bool cubin_section_is_in_file(const Elf64_Shdr *section);

/* Replaces `contents` with the section's bytes; empty if the section takes no room in the file. */
struct error *cubin_file_load(const struct cubin_file *file, const Elf64_Shdr *section,
                              struct buffer *contents);

/* The size of an entry if the section is a table of relocations, and else 0. */
static inline size_t relocation_size(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_RELA  ? sizeof(Elf64_Rela)
           : section->sh_type == SHT_REL ? sizeof(Elf64_Rel)
                                         : 0;
}
