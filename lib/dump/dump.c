#include "dump/dump.h"

#include "base/limits.h"
#include "dump/tree.h"

#define PROBLEMS_SPELLED_OUT 3

struct error *dump_create(struct source *source, const struct layout *layout, struct dump **created)
{
    uint8_t start[ELF_HEADER_SIZE];
    const struct bytes head = {start, min_u64(source->size, sizeof start)};
    TRY(source_read(source, 0, start, head.size) ?: elf_check_is_dump(head));
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(ALLOC(&dump, 1));
    dump->source = source;
    dump->layout = layout;
    TRY(source_cached(source, &dump->cache));
    *created = TAKE(dump);
    return NULL;
}

void dump_close(struct dump *dump)
{
    if (!dump)
        return;
    tree_release(&dump->tree);
    free(dump->regions.items);
    free(dump->blank_rows.items);
    free(dump->holes.items);
    buffer_release(&dump->problem);
    string_list_release(&dump->notes);
    source_close(dump->rebuilt_table);
    source_close(dump->cache);
    source_close(dump->marked);
    source_close(dump->owned_source);
    free(dump);
}

static struct error *check_table_arrived(struct dump *dump)
{
    const uint64_t size = dump->source->size, end = elf_table_end(&dump->table);
    if (end <= size)
        return dump->table.count ? NULL : error_new(ERROR_CORRUPT, "the section table is empty");
    /* A count that is too large for the ELF header must be at least SHN_LORESERVE. */
    const uint64_t least =
        dump->table.count ? end : end + (SHN_LORESERVE - 1) * ELF_SECTION_HEADER_SIZE;
    const char *vague = dump->table.count ? "" : "at least ";
    dump->missing_bytes = least - size;
    return error_new(ERROR_TRUNCATED,
                     "truncated: %" PRIu64 " of %s%" PRIu64 " bytes arrived, %s%" PRIu64
                     " are missing",
                     size, vague, least, vague, dump->missing_bytes);
}

struct error *dump_read_sections(struct dump *dump)
{
    TRY(elf_table_locate(dump->cache, (struct extent){0, dump->source->size}, &dump->table));
    if (dump->table.count > LIMIT_SECTIONS)
        return error_new(ERROR_LIMIT, "claims %" PRIu64 " sections; the limit is %" PRIu32,
                         dump->table.count, LIMIT_SECTIONS);
    TRY(check_table_arrived(dump));
    if (dump->source->cut)
        dump_report(dump, DUMP_TRUNCATED, "truncated: %s, after the dump's last section",
                    dump->source->cut->message);
    return tree_build(dump);
}

void dump_report(struct dump *dump, enum dump_status status, const char *format, ...)
{
    struct buffer *problem = &dump->problem;
    if (status > dump->status)
        dump->status = status;
    if (dump->problem_count++ > PROBLEMS_SPELLED_OUT)
        return;
    buffer_text(problem, problem->size ? "; " : status == DUMP_DAMAGED ? "damaged: " : "");
    if (dump->problem_count > PROBLEMS_SPELLED_OUT) {
        buffer_text(problem, "and more");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(problem, format, arguments);
    va_end(arguments);
}

/* `reason` is why some of the bytes cannot be read. */
static struct error *list_holes(struct dump *dump, bool thorough, const char *reason)
{
    const uint64_t before = extents_size(&dump->holes);
    const enum dump_status status = dump->status;
    dump->holes.count = 0;
    TRY(dump->source->class->find_holes(dump->source, thorough, &dump->holes));
    const uint64_t lost = extents_size(&dump->holes);
    if (lost > before)
        dump_report(dump, DUMP_DAMAGED, "%s %s lost: %s", format_size(lost - before).text,
                    before ? "more are" : "of it are", text_after(reason, "damaged: ") ?: reason);
    dump->status = status;
    return buffer_check(&dump->problem);
}

struct error *dump_note_loss(struct dump *dump)
{
    const struct source *source = dump->source;
    return source->loss && source->class->find_holes
               ? list_holes(dump, false, source->loss->message)
               : NULL;
}

struct error *dump_find_holes(struct dump *dump, struct error *error)
{
    OWNED(error_free) struct error *reason = error;
    const uint64_t before = extents_size(&dump->holes);
    if (dump->source->class->find_holes &&
        (error_is(reason, ERROR_STORAGE) || error_is(reason, ERROR_SYSTEM)))
        TRY(list_holes(dump, true, reason->message));
    return extents_size(&dump->holes) > before ? NULL : TAKE(reason);
}

const char *dump_status_name(const struct dump *dump)
{
    static const char *const names[] = {"ok", "damaged", "truncated"};
    return names[dump->status == DUMP_OK && dump->holes.count ? DUMP_DAMAGED : dump->status];
}

const char *dump_problem(struct dump *dump)
{
    return dump->problem_count ? buffer_string(&dump->problem) : NULL;
}

struct error *dump_problem_error(struct dump *dump)
{
    if (!dump->problem_count)
        return NULL;
    return error_new(dump->status == DUMP_TRUNCATED ? ERROR_TRUNCATED : ERROR_CORRUPT, "%s",
                     dump_problem(dump));
}

struct blank_rows dump_blank_rows(const struct dump *dump, uint32_t table)
{
    const size_t rank = dump->blank_rows.count ? VECTOR_RANK(&dump->blank_rows, table, table) : 0;
    return rank && dump->blank_rows.items[rank - 1].table == table
               ? dump->blank_rows.items[rank - 1]
               : (struct blank_rows){0};
}

static void describe(const struct dump *dump, uint32_t index, struct section *section)
{
    const Elf64_Shdr *header = &section->header;
    section->index = index;
    section->kind = index ? kind_of_type(header->sh_type) : KIND_NONE;
    section->usable = tree_kind(&dump->tree, index) == section->kind;
    const bool has_bytes = section->kind != KIND_NONE && header->sh_type != SHT_NOBITS &&
                           range_fits(header->sh_offset, header->sh_size, dump->source->size);
    section->bytes =
        has_bytes ? (struct extent){header->sh_offset, header->sh_size} : (struct extent){0};
}

struct error *dump_section(const struct dump *dump, uint32_t index, struct section *section)
{
    if (!index) {
        *section = (struct section){0};
        return NULL;
    }
    TRY(elf_table_read(&dump->table, index, 1, &section->header));
    describe(dump, index, section);
    return NULL;
}

struct error *dump_each_section(const struct dump *dump, section_visitor *visit, void *context)
{
    Elf64_Shdr batch[1024];
    for (uint32_t first = 0; first < dump_section_count(dump); first += (uint32_t)COUNT_OF(batch)) {
        const size_t count = min_u64(COUNT_OF(batch), dump_section_count(dump) - first);
        TRY(elf_table_read(&dump->table, first, count, batch));
        for (uint32_t i = 0; i < count; i++) {
            struct section section;
            section.header = batch[i];
            describe(dump, first + i, &section);
            TRY(visit(context, &section));
        }
    }
    return NULL;
}

struct error *dump_section_name(const struct dump *dump, const struct section *section,
                                struct buffer *storage, const char **name)
{
    *name = NULL;
    if (dump->rebuilt_table && !section->header.sh_name)
        return NULL;
    return source_read_string(dump->cache, dump->names, section->header.sh_name, LIMIT_NAME_LENGTH,
                              storage, name);
}

struct error *dump_read(const struct dump *dump, struct extent bytes, uint64_t offset, void *data,
                        size_t size)
{
    if (!range_fits(offset, size, bytes.size))
        return error_new(ERROR_CORRUPT, "a read reaches past the end of its section");
    return source_read(dump->cache, bytes.offset + offset, data, size);
}

/* Of the first `rank` regions: the last if it holds `address`, or else the one that ends last. */
static const struct region *region_below(const struct dump *dump, size_t rank, uint64_t address)
{
    const struct region *last = rank ? &dump->regions.items[rank - 1] : NULL;
    return !last || address < region_end(last) ? last : &dump->regions.items[last->furthest];
}

const struct region *dump_region_at(const struct dump *dump, uint64_t address)
{
    const struct region *region =
        region_below(dump, VECTOR_RANK(&dump->regions, address, address), address);
    return region && address < region_end(region) ? region : NULL;
}

const struct region *dump_region_near(const struct dump *dump, uint64_t address)
{
    const size_t rank = VECTOR_RANK(&dump->regions, address, address);
    const struct region *below = region_below(dump, rank, address);
    const struct region *above = rank < dump->regions.count ? &dump->regions.items[rank] : NULL;
    if (!below || !above)
        return below ?: above;
    return address < region_end(below) || address - region_end(below) < above->address - address
               ? below
               : above;
}
