#include "export/listing.h"

#include "base/emit.h"
#include "dump/tree.h"

struct walk {
    const struct dump *dump;
    listing_visitor *visit;
    void *context;
    uint32_t regions_seen;
    uint64_t furthest; /* where the files so far end */
    bool unplaced_is_due;
    struct buffer name, path;
};

/*
 * Appends a folder for each ancestor row of a section. Returns false if the chain of ancestors does
 * not reach the root.
 */
static bool append_folders(struct buffer *path, const struct dump *dump, uint32_t index)
{
    const struct tree *tree = &dump->tree;
    const enum kind kind = tree_kind(tree, index), parent = kinds[kind].parent;
    if (!parent)
        return kind != KIND_NONE;
    if (!append_folders(path, dump, tree->parent[index]))
        return false;
    const struct blank_rows blank = dump_blank_rows(dump, tree->parent[index]);
    const uint32_t row = tree_row(tree, index);
    if (blank.count && row >= blank.first)
        buffer_printf(path, "%s-unknown%" PRIu32 "/", kinds[parent].row_name, row - blank.first);
    else
        buffer_printf(path, "%s%" PRIu32 "/", kinds[parent].row_name, row);
    return true;
}

static void make_path(struct walk *walk, const struct section *section)
{
    const struct dump *dump = walk->dump;
    const struct kind_info *kind = &kinds[section->kind];
    struct buffer *path = &walk->path;
    path->size = 0;
    if (kind_is_region(section->kind))
        buffer_printf(path, "global/%" PRIu32 ".bin", walk->regions_seen++);
    else if (section->kind == KIND_STRINGS && section->index == dump->table.names)
        buffer_text(path, "shstrtab.bin");
    else if (section->kind == KIND_STRINGS && section->index == dump->strings_section)
        buffer_text(path, "strtab.bin");
    else if (kind->content != CONTENT_OTHER && append_folders(path, dump, section->index))
        buffer_printf(path, "%s.%s", kind->name, kind->content == CONTENT_CUBIN ? "cubin" : "bin");
    else
        buffer_printf(path, "other/%" PRIu32 ".bin", section->index);
}

static struct error *visit_unplaced(struct walk *walk)
{
    const struct extent bytes = walk->dump->unplaced_memory;
    const struct listed_section listed = {
        .section = {.kind = KIND_GLOBAL,
                    .bytes = bytes,
                    .usable = true,
                    .header = {.sh_type = kinds[KIND_GLOBAL].type,
                               .sh_offset = bytes.offset,
                               .sh_size = bytes.size}},
        .path = "global/unplaced.bin",
    };
    walk->unplaced_is_due = false;
    return walk->visit(walk->context, &listed);
}

static struct error *visit_section(void *context, const struct section *section)
{
    struct walk *walk = context;
    if (!section->index)
        return NULL;
    if (walk->unplaced_is_due && section->bytes.offset > walk->dump->unplaced_memory.offset)
        TRY(visit_unplaced(walk));
    struct listed_section listed = {.section = *section};
    TRY(dump_section_name(walk->dump, section, &walk->name, &listed.name));
    make_path(walk, section);
    /*
     * An unusable section gets no file if it overlaps earlier files. Otherwise every damaged header
     * could make us write a copy of the whole dump.
     */
    const bool has_file =
        section->bytes.size && (section->usable || section->bytes.offset >= walk->furthest);
    if (has_file)
        walk->furthest = max_u64(walk->furthest, extent_end(section->bytes));
    listed.path = has_file ? buffer_string(&walk->path) : NULL;
    return buffer_check(&walk->path) ?: walk->visit(walk->context, &listed);
}

static void walk_release(struct walk *walk)
{
    buffer_release(&walk->name);
    buffer_release(&walk->path);
}

struct error *listing_walk(const struct dump *dump, listing_visitor *visit, void *context)
{
    SCOPED(walk_release)
    struct walk walk = {dump, visit, context, .unplaced_is_due = dump->unplaced_memory.size != 0};
    TRY(dump_each_section(dump, visit_section, &walk));
    return walk.unplaced_is_due ? visit_unplaced(&walk) : NULL;
}

static bool has_address(const struct section *section)
{
    return section->index && (kind_is_region(section->kind) || section->kind == KIND_LOCAL ||
                              section->header.sh_addr);
}

void listing_emit(struct buffer *out, const struct listed_section *listed)
{
    const struct section *section = &listed->section;
    const Elf64_Shdr *header = &section->header;
    EMIT_IF(section->index, emit_uint, out, "section", section->index);
    emit_string(out, "name", listed->name);
    emit_string(out, "kind", kinds[section->kind].name);
    emit_uint(out, "section_type", header->sh_type);
    EMIT_IF(has_address(section), emit_address, out, "address", header->sh_addr);
    /* Many JSON readers refuse integers past 2^63, which only a damaged header has. */
    EMIT_IF(header->sh_offset <= INT64_MAX, emit_uint, out, "offset", header->sh_offset);
    EMIT_IF(header->sh_size <= INT64_MAX, emit_uint, out, "size", header->sh_size);
    EMIT_IF(header->sh_entsize <= INT64_MAX, emit_uint, out, "row_size", header->sh_entsize);
    emit_uint(out, "link", header->sh_link);
    emit_uint(out, "info", header->sh_info);
    emit_bool(out, "usable", section->usable);
    emit_string(out, "path", listed->path);
}

void listing_emit_line(struct buffer *out, const char *operand, const struct dump *dump,
                       const struct listed_section *listed)
{
    emit_object(out, NULL);
    emit_string(out, "dump", operand);
    emit_string(out, "status", dump_status_name(dump));
    listing_emit(out, listed);
    emit_line_end(out);
}

#define COLUMNS "%7s  %-9s  %12s  %-18s  %-42s  "

void listing_print_heading(struct buffer *out)
{
    buffer_printf(out, COLUMNS "NAME\n", "SECTION", "KIND", "SIZE", "ADDRESS", "PATH");
}

void listing_print(struct buffer *out, const struct listed_section *listed)
{
    const struct section *section = &listed->section;
    buffer_printf(
        out, COLUMNS, section->index ? short_printf("%" PRIu32, section->index).text : "-",
        kinds[section->kind].name, short_printf("%" PRIu64, section->header.sh_size).text,
        has_address(section) ? short_printf("0x%016" PRIx64, section->header.sh_addr).text : "-",
        listed->path ?: "-");
    text_escape(out, listed->name ?: "-");
    buffer_u8(out, '\n');
}
