#include "export/strip_writer.h"

#include "dump/tree.h"
#include "export/busy_modules.h"
#include "export/excerpt_writer.h"
#include "export/trim_cubin.h"

#define BATCH_SIZE MIB(2)

struct stripper {
    const struct dump *dump;
    const struct strip_plan *plan;
    const struct work_options *work;
    struct remains *remains;
    struct row metadata;
    struct map new_rows;    /* the new row numbers of the modules that stay, if any go */
    struct map cubin_sizes; /* the sizes of the trimmed cubins, by section */
    uint32_t *new_index;    /* of each section; 0 if it goes */
    uint32_t count;
    uint64_t table_offset, offset;

    /*
     * The excerpt's record is written just before the table of section names, and its own name is
     * appended to that table.
     */
    bool has_record;
    struct excerpt_writer excerpt;
    struct buffer record;
    uint64_t names_size; /* without that name */

    struct outfile *out;
    struct buffer pending, scratch;
};

static kind_set kinds_to_drop(uint32_t drop)
{
    return (drop & OMIT_GLOBAL ? KIND_BIT(KIND_GLOBAL) | KIND_BIT(KIND_MANAGED) : 0) |
           (drop & OMIT_SHARED ? KIND_BIT(KIND_SHARED) : 0) |
           (drop & OMIT_LOCAL ? KIND_BIT(KIND_LOCAL) : 0) |
           (drop & OMIT_CUBINS ? KIND_BIT(KIND_CUBIN) : 0);
}

/* Whether this section is a module table that loses its idle rows. */
static bool loses_rows(const struct stripper *stripper, uint32_t index)
{
    return stripper->plan->drop & OMIT_IDLE_MODULES && index < dump_section_count(stripper->dump) &&
           tree_kind(&stripper->dump->tree, index) == KIND_MODULES;
}

static uint32_t row_count(const struct section *table)
{
    return table->bytes.size ? (uint32_t)(table->bytes.size / table->header.sh_entsize) : 0;
}

static bool row_stays(const struct stripper *stripper, uint32_t table, uint32_t row)
{
    return map_has(&stripper->plan->busy, busy_module_key(table, row));
}

static bool section_stays(const struct stripper *stripper, const struct section *section)
{
    const Elf64_Shdr *header = &section->header;
    if (section->kind == KIND_NONE ||
        kinds_to_drop(stripper->plan->drop) & KIND_BIT(section->kind) ||
        header->sh_type == EXCERPT_SECTION_TYPE ||
        (section->kind == KIND_UNKNOWN && stripper->plan->drops_unknown))
        return false;
    const bool linked = kinds[section->kind].parent || section->kind == KIND_UNKNOWN;
    return !linked || !loses_rows(stripper, header->sh_link) ||
           row_stays(stripper, header->sh_link, header->sh_info);
}

/*
 * Sets `resolved` to the section as a reader of the new dump will see it. Returns false if nothing
 * of it is left. Its header stays even then, because cuda-gdb refuses a thread without a section of
 * registers.
 */
static bool resolve(const struct stripper *stripper, const struct section *section,
                    struct section *resolved)
{
    *resolved = *section;
    if (!excerpt_resolve(stripper->dump, resolved))
        return false;
    if (!(REGISTER_KINDS & KIND_BIT(section->kind)))
        return true;
    return !(stripper->plan->drop & OMIT_REGISTERS) &&
           dump_first_held(stripper->dump, resolved->bytes).size;
}

/*
 * The record holds the kept bytes of a partly removed section. cuda-gdb does not read the record,
 * so registers and parameters are also written in full size, with zeros in the gaps.
 */
static bool is_copied_with_gaps(const struct section *resolved)
{
    return excerpt_kind_of(resolved->bytes) && resolved->bytes.size <= BATCH_SIZE &&
           (REGISTER_KINDS | KIND_BIT(KIND_PARAM)) & KIND_BIT(resolved->kind);
}

static uint64_t new_size(const struct stripper *stripper, const struct section *section)
{
    struct section resolved;
    size_t size = 0;
    if (!resolve(stripper, section, &resolved))
        return 0;
    if (excerpt_kind_of(resolved.bytes))
        return is_copied_with_gaps(&resolved) ? resolved.bytes.size : 0;
    if (section->index == stripper->dump->table.names && stripper->has_record)
        return stripper->names_size + sizeof EXCERPT_SECTION_NAME;
    if (!loses_rows(stripper, section->index))
        return map_get(&stripper->cubin_sizes, map_key(section->index, 0), &size)
                   ? size
                   : section->bytes.size;
    for (uint32_t row = 0; row < row_count(section); row++)
        size += row_stays(stripper, section->index, row) ? section->header.sh_entsize : 0;
    return size;
}

/* Leaves the trimmed cubin in `stripper->scratch`. */
static struct error *trim(struct stripper *stripper, const struct section *cubin,
                          struct remains *remains)
{
    const struct strip_plan *plan = stripper->plan;
    const struct dump *dump = stripper->dump;
    struct section twin;
    TRY(dump_section(
        dump, tree_child(&dump->tree, cubin->header.sh_link, cubin->header.sh_info, KIND_CUBIN),
        &twin));
    const struct trim_request request = {plan->drop & OMIT_PTX,
                                         plan->drop & OMIT_IDLE_CODE ? &plan->busy : NULL,
                                         &plan->assertion, twin.bytes};
    return cubin_trim(dump->source, cubin->bytes, &request, &stripper->scratch, remains);
}

/* A malformed cubin is copied untrimmed. A cubin that is merely too large to trim is an error. */
static struct error *plan_cubin(struct stripper *stripper, const struct section *cubin)
{
    struct error *error = trim(stripper, cubin, stripper->remains);
    if (!error)
        return map_put(&stripper->cubin_sizes, map_key(cubin->index, 0), stripper->scratch.size);
    stripper->remains->whole_cubins += cubin->bytes.size != 0;
    return error_is(error, ERROR_LIMIT) ? error : error_ignore_malformed(error);
}

static struct error *plan_section(void *context, const struct section *section)
{
    struct stripper *stripper = context;
    struct section resolved;
    if (section->header.sh_type == EXCERPT_SECTION_TYPE &&
        section->header.sh_name + sizeof EXCERPT_SECTION_NAME == stripper->dump->names.size)
        stripper->names_size = section->header.sh_name;
    if (!section_stays(stripper, section))
        return NULL;
    stripper->count += section->index == stripper->dump->table.names && stripper->has_record;
    stripper->new_index[section->index] = stripper->count++;
    if (kinds[section->kind].content == CONTENT_CUBIN &&
        stripper->plan->drop & (OMIT_PTX | OMIT_IDLE_CODE))
        TRY(plan_cubin(stripper, section));
    if (resolve(stripper, section, &resolved) && excerpt_kind_of(resolved.bytes) &&
        resolved.bytes.size)
        TRY(excerpt_writer_add(&stripper->excerpt, stripper->dump, &resolved, stripper->count - 1,
                               stripper->remains));
    stripper->table_offset += new_size(stripper, section);
    if (!loses_rows(stripper, section->index))
        return NULL;
    for (uint32_t row = 0, kept = 0; row < row_count(section); row++)
        if (row_stays(stripper, section->index, row))
            TRY(map_put(&stripper->new_rows, busy_module_key(section->index, row), kept++));
    return NULL;
}

/* Writes what is pending, if that is at least `least` bytes. */
static struct error *flush(struct stripper *stripper, size_t least)
{
    struct buffer *pending = &stripper->pending;
    TRY(buffer_check(pending));
    if (pending->size < least)
        return NULL;
    TRY(outfile_write_sparse(stripper->out, pending->data, pending->size));
    pending->size = 0;
    return progress_report(stripper->work, stripper->out->size,
                           stripper->table_offset + stripper->count * ELF_SECTION_HEADER_SIZE);
}

static struct error *copy_bytes(struct stripper *stripper, uint64_t offset, uint64_t size)
{
    for (uint64_t done = 0, step; done < size; done += step) {
        step = min_u64(size - done, BATCH_SIZE);
        uint8_t *room = buffer_room(&stripper->pending, step);
        if (!room)
            return error_no_memory();
        TRY(source_read(stripper->dump->cache, offset + done, room, step));
        stripper->pending.size += step;
        TRY(flush(stripper, BATCH_SIZE));
    }
    return NULL;
}

static struct error *copy_metadata(struct stripper *stripper, struct extent bytes)
{
    const struct field *flags = stripper->dump->layout->known[META_FLAGS];
    const uint64_t end = flags->offset + flags->size;
    TRY(copy_bytes(stripper, bytes.offset, flags->offset));
    const uint32_t driver_bits = stripper->plan->omitted & DRIVER_OMISSIONS;
    buffer_uint(&stripper->pending, field_value(&stripper->metadata, flags) | driver_bits,
                flags->size);
    return copy_bytes(stripper, bytes.offset + end, bytes.size - end);
}

static struct error *write_bytes(struct stripper *stripper, struct bytes bytes)
{
    buffer_append(&stripper->pending, bytes.data, bytes.size);
    return flush(stripper, BATCH_SIZE);
}

static struct error *write_record_and_names(struct stripper *stripper)
{
    TRY(write_bytes(stripper, buffer_bytes(&stripper->record)));
    TRY(copy_bytes(stripper, stripper->dump->names.offset, stripper->names_size));
    buffer_append(&stripper->pending, EXCERPT_SECTION_NAME, sizeof EXCERPT_SECTION_NAME);
    return NULL;
}

static struct error *write_contents(void *context, const struct section *section)
{
    struct stripper *stripper = context;
    struct section resolved;
    if (!stripper->new_index[section->index] || !new_size(stripper, section))
        return NULL;
    if (resolve(stripper, section, &resolved) && is_copied_with_gaps(&resolved))
        return dump_load_held(stripper->dump, resolved.bytes, &stripper->scratch, NULL)
                   ?: write_bytes(stripper, buffer_bytes(&stripper->scratch));
    if (map_has(&stripper->cubin_sizes, map_key(section->index, 0)))
        return trim(stripper, section, NULL)
                   ?: write_bytes(stripper, buffer_bytes(&stripper->scratch));
    if (section->index == stripper->dump->table.names && stripper->has_record)
        return write_record_and_names(stripper);
    if (section->index == stripper->metadata.table && row_has(&stripper->metadata, META_FLAGS))
        return copy_metadata(stripper, section->bytes);
    if (!loses_rows(stripper, section->index))
        return copy_bytes(stripper, section->bytes.offset, section->bytes.size);
    const uint64_t row_size = section->header.sh_entsize;
    for (uint32_t row = 0; row < row_count(section); row++)
        if (row_stays(stripper, section->index, row))
            TRY(copy_bytes(stripper, section->bytes.offset + row * row_size, row_size));
    return NULL;
}

static uint32_t renumber(const struct stripper *stripper, uint64_t index)
{
    return index < dump_section_count(stripper->dump) ? stripper->new_index[index] : 0;
}

static void write_record_header(struct stripper *stripper)
{
    const Elf64_Shdr header = {.sh_name = (uint32_t)stripper->names_size,
                               .sh_type = EXCERPT_SECTION_TYPE,
                               .sh_offset = stripper->offset,
                               .sh_size = stripper->record.size};
    stripper->offset += header.sh_size;
    elf_append_section_header(&stripper->pending, &header);
}

static struct error *write_section_header(void *context, const struct section *section)
{
    struct stripper *stripper = context;
    if (!stripper->new_index[section->index])
        return NULL;
    if (section->index == stripper->dump->table.names && stripper->has_record)
        write_record_header(stripper);
    Elf64_Shdr header = section->header;
    size_t row;
    if (map_get(&stripper->new_rows, busy_module_key(header.sh_link, header.sh_info), &row))
        header.sh_info = (uint32_t)row;
    header.sh_link = renumber(stripper, header.sh_link);
    header.sh_offset = stripper->offset;
    header.sh_size = new_size(stripper, section);
    stripper->offset += header.sh_size;
    elf_append_section_header(&stripper->pending, &header);
    return flush(stripper, BATCH_SIZE);
}

/* Figures too large for the ELF header go into `first`, the section table's first entry. */
static struct error *write_file_header(struct stripper *stripper, Elf64_Shdr *first)
{
    const struct dump *dump = stripper->dump;
    uint8_t bytes[ELF_HEADER_SIZE];
    Elf64_Ehdr header = {0};
    TRY(source_read(dump->cache, 0, bytes, sizeof bytes));
    TRY(elf_decode_header((struct bytes){bytes, sizeof bytes}, &header));
    const uint32_t names = renumber(stripper, dump->table.names);
    first->sh_size = stripper->count < SHN_LORESERVE ? 0 : stripper->count;
    first->sh_link = names < SHN_LORESERVE ? 0 : names;
    header.e_shnum = first->sh_size ? 0 : (uint16_t)stripper->count;
    header.e_shstrndx = first->sh_link ? SHN_XINDEX : (uint16_t)names;
    header.e_shoff = stripper->table_offset;
    header.e_phoff = header.e_phnum = 0;
    if (stripper->plan->omitted & ~(uint32_t)DRIVER_OMISSIONS ||
        !row_has(&stripper->metadata, META_FLAGS))
        header.e_flags = OMISSIONS_IN_HEADER | stripper->plan->omitted;
    elf_encode_header(&header, bytes);
    buffer_append(&stripper->pending, bytes, sizeof bytes);
    return NULL;
}

static void stripper_release(struct stripper *stripper)
{
    map_release(&stripper->new_rows);
    map_release(&stripper->cubin_sizes);
    free(stripper->new_index);
    buffer_release(&stripper->excerpt.entries);
    buffer_release(&stripper->record);
    buffer_release(&stripper->scratch);
    buffer_release(&stripper->pending);
}

struct error *strip_write(const struct dump *dump, const struct strip_plan *plan,
                          const struct work_options *work, struct outfile *out,
                          struct remains *remains)
{
    SCOPED(stripper_release)
    struct stripper stripper = {
        .dump = dump,
        .plan = plan,
        .work = work,
        .remains = remains,
        .count = 1,
        .table_offset = ELF_HEADER_SIZE,
        .offset = ELF_HEADER_SIZE,
        .has_record = plan->omitted & OMIT_UNREAD_PARAMS,
        .names_size = dump->names.size,
        .out = out,
    };
    TRY(metadata_read(dump, &stripper.metadata));
    TRY(ALLOC(&stripper.new_index, dump_section_count(dump)));
    TRY(dump_each_section(dump, plan_section, &stripper));
    if (stripper.has_record)
        TRY(excerpt_writer_finish(&stripper.excerpt, stripper.count, plan->knows_mappings,
                                  &stripper.record));
    stripper.table_offset += stripper.record.size;

    Elf64_Shdr first = {0};
    TRY(write_file_header(&stripper, &first));
    TRY(dump_each_section(dump, write_contents, &stripper));
    elf_append_section_header(&stripper.pending, &first);
    TRY(dump_each_section(dump, write_section_header, &stripper));
    return flush(&stripper, 1);
}
