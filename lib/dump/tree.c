#include "dump/tree.h"

#include "base/limits.h"
#include "dump/excerpt.h"

struct builder {
    struct dump *dump;
    uint32_t *rows;     /* of each table; borrows the room of `first_child` */
    uint64_t unclaimed; /* how many more bytes sections may claim */
    struct extent previous;
    kind_set noted;
    uint32_t excerpt; /* the section that lists what cudcore-strip kept */
};

static uint32_t make_slot(uint32_t row, enum kind kind)
{
    return row << TREE_KIND_BITS | kind;
}

static bool belongs_in_tree(enum kind kind)
{
    return kinds[kind].content != CONTENT_OTHER && !kind_is_region(kind);
}

static void reject(struct dump *dump, uint32_t index, enum kind kind, const char *fault)
{
    dump_report(dump, DUMP_DAMAGED, "section %" PRIu32 " (%s) %s", index, kinds[kind].name, fault);
    dump->tree.slot[index] = 0;
}

static uint64_t row_size_of(const struct section *section)
{
    /* The metadata is one row, and its sh_entsize is 0. */
    return section->kind == KIND_METADATA ? section->header.sh_size : section->header.sh_entsize;
}

static const char *table_fault(const struct section *section)
{
    const uint64_t size = section->header.sh_size, row_size = row_size_of(section);
    if (!size)
        return NULL;
    if (!row_size || size % row_size)
        return "is ragged: its size is no multiple of its row size";
    if (row_size > LIMIT_ROW_SIZE)
        return "has rows past the size limit";
    const uint64_t most = section->kind == KIND_BACKTRACE ? LIMIT_CALL_DEPTH : LIMIT_TABLE_ROWS;
    return size / row_size > most ? "has more rows than the limit" : NULL;
}

/* What is wrong with a section on its own, or NULL. */
static const char *section_fault(const struct builder *builder, const struct section *section)
{
    const Elf64_Shdr *header = &section->header;
    const struct kind_info *kind = &kinds[section->kind];
    if (section->bytes.size != header->sh_size && header->sh_type != SHT_NOBITS)
        return "reaches past the end of the file";
    if (section->bytes.size > builder->unclaimed)
        return "claims bytes that many others claim";
    if (kind->content == CONTENT_OTHER)
        return NULL;
    if (header->sh_link >= dump_section_count(builder->dump))
        return "has a bad link: no such section";
    if (kind->parent && header->sh_info >= LIMIT_TABLE_ROWS)
        return "has a bad link: no such row";
    if (kind->content == CONTENT_MEMORY && header->sh_size > UINT64_MAX - header->sh_addr)
        return "wraps around the address space";
    if (kind->content == CONTENT_WORDS && header->sh_size % 4)
        return "is ragged: its size is no multiple of 4";
    if (kind->content == CONTENT_WORDS && header->sh_size / 4 > LIMIT_REGISTERS)
        return "has more registers than the limit";
    return kind->content == CONTENT_TABLE ? table_fault(section) : NULL;
}

/* Says once for each kind what a later driver has added. */
static struct error *note_undecoded(struct builder *builder, const struct section *section)
{
    const uint32_t understood = builder->dump->layout->tables[section->kind].size;
    const bool longer = kinds[section->kind].content == CONTENT_TABLE && section->bytes.size &&
                        row_size_of(section) > understood;
    if ((!longer && section->kind != KIND_UNKNOWN) || builder->noted & KIND_BIT(section->kind))
        return NULL;
    builder->noted |= KIND_BIT(section->kind);
    OWNED(free) char *note = NULL;
    TRY(longer ? string_format(&note,
                               "%s rows have %" PRIu64 " bytes, of which the layout knows %" PRIu32
                               "; the rest is kept as \"extra\"",
                               kinds[section->kind].name, row_size_of(section), understood)
               : string_format(&note,
                               "sections of unknown type are kept, not decoded (first: section "
                               "%" PRIu32 ", type 0x%" PRIx32 ")",
                               section->index, section->header.sh_type));
    return string_list_add(&builder->dump->notes, note);
}

static struct error *add_region(struct dump *dump, uint32_t index)
{
    struct section section;
    TRY(dump_section(dump, index, &section));
    if (!excerpt_resolve(dump, &section) || !section.bytes.size)
        return NULL;
    if (dump->regions.count == LIMIT_REGIONS)
        return error_new(ERROR_LIMIT, "has more than the limit of %" PRIu32 " memory regions",
                         LIMIT_REGIONS);
    return VECTOR_PUSH(&dump->regions,
                       (struct region){section.header.sh_addr, section.bytes, index, section.kind});
}

/* Faults that leave the section usable, because we cannot tell that its bytes are wrong. */
static void report_harmless_faults(struct builder *builder, const struct section *section)
{
    struct dump *dump = builder->dump;
    if (dump->names.size && section->header.sh_name >= dump->names.size)
        dump_report(dump, DUMP_DAMAGED, "section %" PRIu32 " has its name outside the name table",
                    section->index);
    if (!section->bytes.size)
        return;
    if (section->bytes.offset < extent_end(builder->previous) &&
        builder->previous.offset < extent_end(section->bytes))
        dump_report(dump, DUMP_DAMAGED, "section %" PRIu32 " overlaps the one before it",
                    section->index);
    builder->previous = section->bytes;
}

static struct error *add_section(void *context, const struct section *section)
{
    struct builder *builder = context;
    struct dump *dump = builder->dump;
    const uint32_t index = section->index;
    if (section->kind == KIND_NONE)
        return NULL;
    const char *fault = section_fault(builder, section);
    if (fault) {
        reject(dump, index, section->kind, fault);
        return NULL;
    }
    report_harmless_faults(builder, section);
    builder->unclaimed -= section->bytes.size;
    const bool linked = kinds[section->kind].parent;
    dump->tree.parent[index] = linked ? section->header.sh_link : 0;
    dump->tree.slot[index] = make_slot(linked ? section->header.sh_info : 0, section->kind);
    if (kinds[section->kind].content == CONTENT_TABLE && section->bytes.size)
        builder->rows[index] = (uint32_t)(section->bytes.size / max_u64(row_size_of(section), 1)) +
                               dump_blank_rows(dump, index).count;
    if (section->kind == KIND_STRINGS && index != dump->table.names && !dump->strings.size) {
        dump->strings = section->bytes;
        dump->strings_section = index;
    }
    if (section->header.sh_type != EXCERPT_SECTION_TYPE)
        return note_undecoded(builder, section);
    builder->excerpt = index;
    return NULL;
}

/* Each kind has one kind of parent, nearer the root, so these checks also rule out cycles. */
static void check_links(const struct builder *builder)
{
    const struct tree *tree = &builder->dump->tree;
    for (uint32_t index = 1; index < dump_section_count(builder->dump); index++) {
        const enum kind kind = tree_kind(tree, index);
        const uint32_t parent = tree->parent[index];
        if (!kinds[kind].parent)
            continue;
        if (tree_kind(tree, parent) != kinds[kind].parent)
            reject(builder->dump, index, kind, "has a bad link: not to a usable parent table");
        else if (tree_row(tree, index) >= builder->rows[parent])
            reject(builder->dump, index, kind, "has a bad link: no such row");
    }
}

/* A counting sort by parent, which keeps each run in the order of the section table. */
static void group_by_parent(struct tree *tree, uint32_t count)
{
    memset(tree->first_child, 0, ((size_t)count + 1) * sizeof *tree->first_child);
    for (uint32_t index = 1; index < count; index++)
        tree->first_child[tree->parent[index]] += belongs_in_tree(tree_kind(tree, index));
    for (uint32_t index = 1; index <= count; index++)
        tree->first_child[index] += tree->first_child[index - 1];
    for (uint32_t index = count; index-- > 1;)
        if (belongs_in_tree(tree_kind(tree, index)))
            tree->children[--tree->first_child[tree->parent[index]]] = index;
}

static int compare_slots(const void *a, const void *b, void *slots)
{
    const uint32_t *slot = slots, left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return compare_u64(slot[left], slot[right]) ?: compare_u64(left, right);
}

/* Sorts a run if need be. A section whose slot is taken is left out, and leaves a hole to fill. */
static void order_siblings(struct dump *dump, uint32_t *siblings, size_t count)
{
    uint32_t *slot = dump->tree.slot;
    size_t sorted = 1;
    while (sorted < count && slot[siblings[sorted - 1]] < slot[siblings[sorted]])
        sorted++;
    if (sorted >= count)
        return;
    qsort_r(siblings, count, sizeof *siblings, compare_slots, slot);
    for (size_t i = 1; i < count; i++) {
        if (slot[siblings[i]] == slot[siblings[i - 1]]) {
            reject(dump, siblings[i], tree_kind(&dump->tree, siblings[i]),
                   "has a bad link: another section has its place");
            siblings[i] = siblings[i - 1];
        }
    }
}

static struct error *find_names(struct dump *dump)
{
    struct section names = {0};
    if (dump->table.names < dump_section_count(dump))
        TRY(dump_section(dump, (uint32_t)dump->table.names, &names));
    if (names.kind == KIND_STRINGS)
        dump->names = names.bytes;
    else if (!dump->rebuilt_table)
        dump_report(dump, DUMP_DAMAGED, "the section names are missing");
    return NULL;
}

static int compare_regions(const void *a, const void *b)
{
    const struct region *left = a, *right = b;
    return compare_u64(left->address, right->address) ?: compare_u64(left->section, right->section);
}

static struct error *list_regions(struct dump *dump)
{
    for (uint32_t index = 1; index < dump_section_count(dump); index++)
        if (kind_is_region(tree_kind(&dump->tree, index)))
            TRY(add_region(dump, index));
    VECTOR_SORT(&dump->regions, compare_regions);
    struct region *regions = dump->regions.items;
    for (uint32_t i = 0, furthest = 0; i < dump->regions.count; i++) {
        if (region_end(&regions[i]) > region_end(&regions[furthest]))
            furthest = i;
        regions[i].furthest = furthest;
    }
    return NULL;
}

struct error *tree_build(struct dump *dump)
{
    struct tree *tree = &dump->tree;
    const uint32_t count = dump_section_count(dump);
    TRY(ALLOC(&tree->parent, count));
    TRY(ALLOC(&tree->slot, count));
    TRY(ALLOC(&tree->children, count));
    TRY(ALLOC(&tree->first_child, (size_t)count + 1));
    /* Twice the file, so that one wrong size cannot use up the share of the good sections. */
    struct builder builder = {dump, tree->first_child, .unclaimed = 2 * dump->source->size};
    TRY(find_names(dump) ?: dump_each_section(dump, add_section, &builder));
    check_links(&builder);
    group_by_parent(tree, count);
    for (uint32_t index = 0; index < count; index++)
        order_siblings(dump, tree->children + tree->first_child[index],
                       tree->first_child[index + 1] - tree->first_child[index]);
    TRY(excerpt_load(dump, builder.excerpt) ?: list_regions(dump));
    if (!tree_child(tree, 0, 0, KIND_DEVICES) && !dump->rebuilt_table)
        dump_report(dump, DUMP_DAMAGED, "there is no device table");
    return buffer_check(&dump->problem);
}

void tree_release(struct tree *tree)
{
    free(tree->parent);
    free(tree->slot);
    free(tree->children);
    free(tree->first_child);
}

uint32_t tree_child(const struct tree *tree, uint32_t table, uint32_t row, enum kind kind)
{
    const uint32_t wanted = make_slot(row, kind);
    uint32_t low = tree->first_child[table], high = tree->first_child[table + 1];
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2, child = tree->children[middle];
        if (tree->slot[child] == wanted)
            return child;
        if (tree->slot[child] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}
