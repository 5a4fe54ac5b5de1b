#include "export/trim_cubin.h"

#include "base/cursor.h"
#include "base/text.h"
#include "export/trim_lines.h"

#define SECTION_ALIGNMENT 128
#define FORMAT_SIZED 4 /* the format of a .nv.info record whose value is the size of its body */

struct trimmer {
    const struct trim_request *request;
    struct cubin_parts parts;
    struct buffer *contents; /* of each section */
    size_t count;
};

static void trimmer_release(struct trimmer *trimmer)
{
    for (size_t i = 0; trimmer->contents && i < trimmer->count; i++)
        buffer_release(&trimmer->contents[i]);
    free(trimmer->contents);
    cubin_parts_release(&trimmer->parts);
}

static Elf64_Shdr *header_of(const struct trimmer *trimmer, size_t index)
{
    return &trimmer->parts.file.sections.items[index];
}

static const char *name_of(const struct trimmer *trimmer, size_t index)
{
    return cubin_file_name(&trimmer->parts.file, header_of(trimmer, index));
}

/* NULL if the cubin has no such section, or it is empty. */
static struct buffer *contents_named(const struct trimmer *trimmer, const char *name)
{
    for (size_t i = 1; i < trimmer->count; i++)
        if (trimmer->contents[i].size && strcmp(name_of(trimmer, i), name) == 0)
            return &trimmer->contents[i];
    return NULL;
}

static struct error *load_contents(struct trimmer *trimmer)
{
    uint64_t total = 0;
    trimmer->count = trimmer->parts.file.sections.count;
    TRY(ALLOC(&trimmer->contents, trimmer->count));
    for (size_t i = 1; i < trimmer->count; i++) {
        if (trimmer->parts.fates[i] == SECTION_STAYS)
            TRY(cubin_file_load(&trimmer->parts.file, header_of(trimmer, i),
                                &trimmer->contents[i]));
        total += trimmer->contents[i].size;
        if (total > LIMIT_CUBIN_LOADED)
            return error_new(ERROR_LIMIT, "a cubin is too large to be trimmed");
    }
    return NULL;
}

/* Zeroes everything but the assertion's strings, and returns whether it found any of them. */
static bool keep_assertion(struct buffer *initial_values, const struct assertion *assertion)
{
    bool found = false;
    for (size_t at = 0, length; at < initial_values->size; at += length + 1) {
        const char *text = (const char *)initial_values->data + at;
        length = strnlen(text, initial_values->size - at);
        const bool stays =
            at + length < initial_values->size && assertion_has_string(assertion, text);
        if (!stays)
            memset(initial_values->data + at, 0, length);
        found |= stays;
    }
    return found;
}

/* The records of .nv.info that are about one function hold its symbol and a value. */
static void trim_attributes(const struct trimmer *trimmer, struct buffer *records)
{
    size_t size = 0;
    for (struct cursor in = cursor_over(buffer_bytes(records)); cursor_has_more(&in);) {
        const uint8_t *record = in.data;
        const uint64_t format = cursor_uint(&in, 2) & 0xff, value = cursor_uint(&in, 2);
        const struct bytes body = cursor_bytes(&in, format == FORMAT_SIZED ? value : 0);
        if (in.failed ||
            (body.size == 8 && !cubin_parts_keep_symbol(&trimmer->parts, load_u32(body.data))))
            continue;
        memmove(records->data + size, record, 4 + body.size);
        size += 4 + body.size;
    }
    records->size = size;
}

static struct error *trim_debug_lines(const struct trimmer *trimmer)
{
    SCOPED(vector_release) span_list kept = {0};
    struct buffer *lines = contents_named(trimmer, ".debug_line");
    for (size_t i = 1; i < trimmer->count; i++)
        if (header_of(trimmer, i)->sh_flags & SHF_EXECINSTR && trimmer->contents[i].size)
            TRY(VECTOR_PUSH(
                &kept, (struct span){header_of(trimmer, i)->sh_addr,
                                     header_of(trimmer, i)->sh_addr + trimmer->contents[i].size}));
    VECTOR_SORT(&kept, span_compare);
    /* .debug_info keeps its names in .debug_str too, so the strings must then stay whole. */
    struct buffer *strings =
        contents_named(trimmer, ".debug_info") ? NULL : contents_named(trimmer, ".debug_str");
    return lines ? lines_trim(lines, &kept, strings) : NULL;
}

static void trim_relocations(const struct trimmer *trimmer, size_t index)
{
    const Elf64_Shdr *header = header_of(trimmer, index);
    const size_t entry_size = relocation_size(header);
    struct buffer *entries = &trimmer->contents[index];
    const bool applies = header->sh_info < trimmer->count &&
                         trimmer->contents[header->sh_info].size &&
                         strcmp(name_of(trimmer, header->sh_info), ".nv.global.init") != 0;
    size_t size = 0;
    for (size_t at = 0; applies && at + entry_size <= entries->size; at += entry_size) {
        const uint64_t info = load_u64(entries->data + at + offsetof(Elf64_Rel, r_info));
        if (!cubin_parts_keep_symbol(&trimmer->parts, ELF64_R_SYM(info)))
            continue;
        memmove(entries->data + size, entries->data + at, entry_size);
        size += entry_size;
    }
    entries->size = size;
}

/* Appends the name to a new table of strings, and gives its offset there. */
static uint32_t add_name(struct buffer *table, const char *name)
{
    if (!table->size)
        buffer_u8(table, 0);
    const size_t offset = table->size;
    if (*name)
        buffer_append(table, name, strlen(name) + 1);
    return *name ? (uint32_t)offset : 0;
}

static struct error *trim_symbols(const struct trimmer *trimmer)
{
    const struct cubin_parts *parts = &trimmer->parts;
    const size_t names_index = header_of(trimmer, parts->symbol_table)->sh_link;
    SCOPED(buffer_release) struct buffer old_names = {0};
    if (!parts->symbol_table || names_index >= trimmer->count || names_index == parts->symbol_table)
        return NULL;
    const struct buffer *symbols = &trimmer->contents[parts->symbol_table];
    struct buffer *names = &trimmer->contents[names_index];
    TRY(cubin_file_load(&parts->file, header_of(trimmer, names_index), &old_names));
    names->size = 0;
    for (size_t number = 0; number < symbols->size / ELF_SYMBOL_SIZE; number++) {
        uint8_t *symbol = symbols->data + number * ELF_SYMBOL_SIZE;
        const char *name =
            bytes_string_at(buffer_bytes(&old_names), load_u32(symbol), SIZE_MAX - 1);
        if (parts->symbol_stays[number])
            store_u32(symbol, add_name(names, name ?: ""));
        else
            memset(symbol, 0, ELF_SYMBOL_SIZE);
        if (names->size > LIMIT_CUBIN_LOADED)
            return error_new(ERROR_LIMIT, "a cubin's names are too long to be trimmed");
    }
    return buffer_check(names);
}

static struct error *drop_idle_code(const struct trimmer *trimmer)
{
    struct buffer *initial_values = contents_named(trimmer, ".nv.global.init");
    struct buffer *attributes = contents_named(trimmer, ".nv.info");
    if (initial_values && !keep_assertion(initial_values, trimmer->request->assertion))
        initial_values->size = 0;
    if (attributes)
        trim_attributes(trimmer, attributes);
    for (size_t i = 1; i < trimmer->count; i++)
        if (relocation_size(header_of(trimmer, i)))
            trim_relocations(trimmer, i);
    TRY(trim_debug_lines(trimmer));
    trimmer->contents[trimmer->parts.file.names_index].size = 0;
    return trim_symbols(trimmer);
}

static struct error *note_remains(const struct trimmer *trimmer, struct remains *remains)
{
    remains->has_lines |= contents_named(trimmer, ".debug_line") != NULL;
    remains->has_dwarf |= contents_named(trimmer, ".debug_info") != NULL;
    for (size_t i = 1; i < trimmer->count; i++) {
        const char *function = text_after(name_of(trimmer, i), ".text.");
        if (function && trimmer->contents[i].size && ++remains->functions <= REMAINS_NAMED)
            TRY(string_list_add(&remains->function_names, function));
    }
    return NULL;
}

static struct error *rename_sections(const struct trimmer *trimmer)
{
    struct buffer *names = &trimmer->contents[trimmer->parts.file.names_index];
    for (size_t i = 1; i < trimmer->count; i++) {
        if (trimmer->parts.fates[i] == SECTION_DROPPED)
            *header_of(trimmer, i) = (Elf64_Shdr){0};
        else
            header_of(trimmer, i)->sh_name = add_name(names, name_of(trimmer, i));
        if (names->size > LIMIT_CUBIN_LOADED)
            return error_new(ERROR_LIMIT, "a cubin's names are too long to be trimmed");
    }
    return buffer_check(names);
}

static void align(struct buffer *out, size_t alignment)
{
    static const uint8_t zeros[SECTION_ALIGNMENT];
    buffer_append(out, zeros, -out->size % alignment);
}

static struct error *write_cubin(const struct trimmer *trimmer, struct buffer *out)
{
    const struct cubin_file *file = &trimmer->parts.file;
    Elf64_Ehdr start = {0};
    TRY(source_load(file->source, file->extent.offset, ELF_HEADER_SIZE, out));
    TRY(elf_decode_header(buffer_bytes(out), &start));
    for (size_t i = 1; i < trimmer->count; i++) {
        Elf64_Shdr *header = header_of(trimmer, i);
        if (header->sh_type == SHT_NULL)
            continue;
        align(out, min_u64(max_u64(header->sh_addralign, 1), SECTION_ALIGNMENT));
        header->sh_offset = out->size;
        /* Variables keep their sizes when their initial values go. */
        if (header->sh_type == SHT_PROGBITS && header->sh_flags & SHF_ALLOC &&
            !trimmer->contents[i].size)
            header->sh_type = SHT_NOBITS;
        if (cubin_section_is_in_file(header))
            header->sh_size = trimmer->contents[i].size;
        buffer_append(out, trimmer->contents[i].data, trimmer->contents[i].size);
    }
    align(out, sizeof(uint64_t));
    start.e_shoff = out->size;
    start.e_phoff = start.e_phnum = 0;
    VECTOR_EACH (header, &file->sections)
        elf_append_section_header(out, header);
    TRY(buffer_check(out));
    elf_encode_header(&start, out->data);
    return NULL;
}

struct error *cubin_trim(struct source *source, struct extent cubin,
                         const struct trim_request *request, struct buffer *trimmed,
                         struct remains *remains)
{
    SCOPED(trimmer_release) struct trimmer trimmer = {request};
    TRY(cubin_parts_choose(source, cubin, request, &trimmer.parts) ?: load_contents(&trimmer));
    if (remains)
        TRY(note_remains(&trimmer, remains));
    if (request->busy_code)
        TRY(drop_idle_code(&trimmer) ?: rename_sections(&trimmer));
    return write_cubin(&trimmer, trimmed);
}
