#include "export/cubin_parts.h"

#include "base/text.h"
#include "export/busy_modules.h"

#define STO_CUDA_KERNEL 0x10

/* From sm_100, a cubin has a second copy of its code and tables, for the driver to translate. */
#define SHF_CUDA_MERCURY 0x10000000

static size_t section_of_type(const struct cubin_file *file, uint32_t type)
{
    for (size_t i = 1; i < file->sections.count; i++)
        if (file->sections.items[i].sh_type == type)
            return i;
    return 0;
}

static const uint8_t *symbol_at(const struct cubin_parts *parts, uint64_t number)
{
    return number < parts->symbols.size / ELF_SYMBOL_SIZE
               ? parts->symbols.data + number * ELF_SYMBOL_SIZE
               : NULL;
}

/* 0 if the symbol lies in no section. */
static size_t section_of_symbol(const struct cubin_parts *parts, uint64_t number)
{
    const uint8_t *symbol = symbol_at(parts, number);
    uint64_t index = symbol ? load_u16(symbol + offsetof(Elf64_Sym, st_shndx)) : 0;
    if (index == SHN_XINDEX && range_fits(number * 4, 4, parts->wide_indexes.size))
        index = load_u32(parts->wide_indexes.data + number * 4);
    else if (index >= SHN_LORESERVE)
        index = 0;
    return index < parts->file.sections.count ? index : 0;
}

static bool is_code(const Elf64_Shdr *section)
{
    return section->sh_flags & SHF_EXECINSTR;
}

/*
 * Keeps the functions that a table of relocations refers to. Code that stays may call them, and
 * data may point to them, as a table of virtual functions does.
 */
static struct error *keep_callees(struct cubin_parts *parts, const Elf64_Shdr *table, bool *grew)
{
    SCOPED(buffer_release) struct buffer entries = {0};
    const size_t size = relocation_size(table);
    TRY(cubin_file_load(&parts->file, table, &entries));
    for (size_t at = 0; at + size <= entries.size; at += size) {
        const uint64_t number =
            ELF64_R_SYM(load_u64(entries.data + at + offsetof(Elf64_Rel, r_info)));
        const size_t index = section_of_symbol(parts, number);
        const Elf64_Shdr *section = &parts->file.sections.items[index];
        if (index && is_code(section) && section->sh_addr && parts->fates[index] != SECTION_STAYS &&
            !(symbol_at(parts, number)[offsetof(Elf64_Sym, st_other)] & STO_CUDA_KERNEL)) {
            parts->fates[index] = SECTION_STAYS;
            *grew = true;
        }
    }
    return NULL;
}

static struct error *choose_code(struct cubin_parts *parts, const struct map *busy)
{
    const struct cubin_file *file = &parts->file;
    const Elf64_Shdr *sections = file->sections.items;
    OWNED(free) bool *followed = NULL;
    TRY(ALLOC(&followed, file->sections.count));
    for (size_t i = 1; i < file->sections.count; i++) {
        const struct extent bytes = {file->extent.offset + sections[i].sh_offset,
                                     sections[i].sh_size};
        if (is_code(&sections[i]) && !map_has(busy, busy_code_key(bytes)))
            parts->fates[i] = SECTION_DROPPED;
    }
    bool grew = true;
    for (unsigned depth = 0; grew && depth < LIMIT_INLINE_DEPTH; depth++) {
        grew = false;
        for (size_t i = 1; i < file->sections.count; i++) {
            const uint32_t about = sections[i].sh_info;
            if (followed[i] || !relocation_size(&sections[i]) || about >= file->sections.count ||
                !(sections[about].sh_flags & SHF_ALLOC) || parts->fates[about] != SECTION_STAYS)
                continue;
            followed[i] = true;
            TRY(keep_callees(parts, &sections[i], &grew));
        }
    }
    return NULL;
}

/*
 * Whether the section is code, or only describes it. Any other section may hold the program's data,
 * as .nv.constant3 does.
 */
static bool describes_code(const Elf64_Shdr *section, const char *name)
{
    static const char *const prefixes[] = {
        ".debug_",       ".nv_debug_info_reg", ".note.",        ".nv.info",
        ".nv.compat",    ".nv.rel.action",     ".nv.constant0", ".nv.constant2",
        ".nv.constant4", ".nv.shared",         ".nv.local",     ".nv.global",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_after(name, prefixes[i]))
            return true;
    return is_code(section) || relocation_size(section) || section->sh_type == SHT_STRTAB ||
           section->sh_type == SHT_SYMTAB || section->sh_type == SHT_SYMTAB_SHNDX;
}

static bool is_about_ptx(const char *name)
{
    return !text_after(name, ".text.") &&
           (strstr(name, "nv_debug_ptx_txt") || strstr(name, "nv_debug_line_sass"));
}

static void choose_by_name(struct cubin_parts *parts, const struct trim_request *request)
{
    for (size_t i = 1; i < parts->file.sections.count; i++) {
        const Elf64_Shdr *section = &parts->file.sections.items[i];
        const char *name = cubin_file_name(&parts->file, section);
        if (request->busy_code && section->sh_flags & SHF_CUDA_MERCURY)
            parts->fates[i] = SECTION_DROPPED;
        else if (is_about_ptx(name) ? request->drop_ptx
                                    : request->busy_code && !describes_code(section, name))
            parts->fates[i] = SECTION_EMPTIED;
    }
}

/* A function's constants, attributes and relocations name its section in sh_info. */
static void drop_attached_sections(struct cubin_parts *parts)
{
    for (size_t i = 1; i < parts->file.sections.count; i++) {
        const Elf64_Shdr *section = &parts->file.sections.items[i];
        if (!is_code(section) && section->sh_type != SHT_SYMTAB &&
            section->sh_info < parts->file.sections.count &&
            parts->fates[section->sh_info] == SECTION_DROPPED)
            parts->fates[i] = SECTION_DROPPED;
    }
}

bool assertion_has_string(const struct assertion *assertion, const char *text)
{
    const char *const strings[] = {assertion->expression, assertion->file, assertion->function};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (strings[i] && strcmp(strings[i], text) == 0)
            return true;
    return false;
}

/*
 * Once the unrelocated cubin is gone, an assert's strings are found by the sizes of their symbols.
 * So we use that cubin now to identify the compiler's other strings, and drop their symbols.
 */
static struct error *drop_other_strings(struct cubin_parts *parts,
                                        const struct trim_request *request)
{
    const struct cubin_file *file = &parts->file;
    const Elf64_Shdr *table = &file->sections.items[parts->symbol_table];
    SCOPED(buffer_release) struct buffer twins = {0};
    SCOPED(buffer_release) struct buffer names = {0};
    SCOPED(buffer_release) struct buffer strings = {0};
    if (request->twin.size != file->extent.size || !parts->symbols.size ||
        table->sh_link >= file->sections.count)
        return NULL;
    TRY(source_load(file->source, request->twin.offset + table->sh_offset, table->sh_size, &twins));
    TRY(cubin_file_load(file, &file->sections.items[table->sh_link], &names));
    for (size_t number = 1; symbol_at(parts, number); number++) {
        const Elf64_Shdr *section = &file->sections.items[section_of_symbol(parts, number)];
        const char *name = bytes_string_at(buffer_bytes(&names), load_u32(symbol_at(parts, number)),
                                           LIMIT_SYMBOL_LENGTH);
        if (strcmp(cubin_file_name(file, section), ".nv.global.init") != 0 || !name ||
            !(text_after(name, "$str") || text_after(name, "__unnamed_")))
            continue;
        if (!strings.size)
            TRY(cubin_file_load(file, section, &strings));
        const uint64_t at =
            load_u64(twins.data + number * ELF_SYMBOL_SIZE + offsetof(Elf64_Sym, st_value));
        const char *text = bytes_string_at(buffer_bytes(&strings), at, LIMIT_SYMBOL_LENGTH);
        parts->symbol_stays[number] = text && assertion_has_string(request->assertion, text);
    }
    return NULL;
}

struct error *cubin_parts_choose(struct source *source, struct extent cubin,
                                 const struct trim_request *request, struct cubin_parts *parts)
{
    struct cubin_file *file = &parts->file;
    TRY(cubin_file_open(source, cubin, file));
    if (!file->names_index || file->names_index >= file->sections.count)
        return error_new(ERROR_CORRUPT, "a cubin has no names for its sections");
    parts->symbol_table = section_of_type(file, SHT_SYMTAB);
    const size_t wide = section_of_type(file, SHT_SYMTAB_SHNDX);
    if (parts->symbol_table)
        TRY(cubin_file_load(file, &file->sections.items[parts->symbol_table], &parts->symbols));
    if (wide)
        TRY(cubin_file_load(file, &file->sections.items[wide], &parts->wide_indexes));
    TRY(ALLOC(&parts->fates, file->sections.count));
    TRY(ALLOC(&parts->symbol_stays, parts->symbols.size / ELF_SYMBOL_SIZE));

    choose_by_name(parts, request);
    if (request->busy_code)
        TRY(choose_code(parts, request->busy_code));
    /* The second time is for the relocations of a function's constants. */
    drop_attached_sections(parts);
    drop_attached_sections(parts);
    parts->fates[file->names_index] = parts->fates[parts->symbol_table] = SECTION_STAYS;
    for (size_t number = 0; symbol_at(parts, number); number++)
        parts->symbol_stays[number] =
            parts->fates[section_of_symbol(parts, number)] != SECTION_DROPPED;
    return request->busy_code ? drop_other_strings(parts, request) : NULL;
}

void cubin_parts_release(struct cubin_parts *parts)
{
    cubin_file_release(&parts->file);
    free(parts->fates);
    buffer_release(&parts->symbols);
    buffer_release(&parts->wide_indexes);
    free(parts->symbol_stays);
}
