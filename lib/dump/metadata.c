#include "dump/metadata.h"

#include "dump/tree.h"

const struct omission_name omission_names[6] = {
    {OMIT_GLOBAL, "global"},   {OMIT_SHARED, "shared"}, {OMIT_LOCAL, "local"},
    {OMIT_BANKS, "constbank"}, {OMIT_CUBINS, "elfimg"}, {OMIT_IDLE_MODULES, "idle-modules"},
};

struct error *metadata_read(const struct dump *dump, struct row *row)
{
    struct table table;
    TRY(table_open(dump, NULL, KIND_METADATA, &table));
    *row = (struct row){0};
    return table.rows ? table_read(&table, 0, row) : NULL;
}

/* Shared and local memory are not judged: a kernel may well use none. */
static uint32_t evident_omissions(const struct dump *dump)
{
    kind_set present = 0;
    for (uint32_t index = 0; index < dump_section_count(dump); index++)
        present |= KIND_BIT(tree_kind(&dump->tree, index));
    const bool has_contexts = present & KIND_BIT(KIND_CONTEXTS);
    uint32_t omitted = 0;
    if (has_contexts && !dump->regions.count && !dump->unplaced_memory.size)
        omitted |= OMIT_GLOBAL;
    if (present & KIND_BIT(KIND_RELOCATED_CUBIN) && !(present & KIND_BIT(KIND_CUBIN)))
        omitted |= OMIT_CUBINS;
    return omitted;
}

static struct error *omissions_without_metadata(const struct dump *dump, uint64_t *flags)
{
    uint8_t field[sizeof(Elf64_Word)] = {0};
    if (dump->source->size >= ELF_HEADER_SIZE)
        TRY(source_read(dump->cache, offsetof(Elf64_Ehdr, e_flags), field, sizeof field));
    *flags = load_u32(field) & OMISSIONS_IN_HEADER ? load_u32(field) : evident_omissions(dump);
    return NULL;
}

struct error *dump_omissions(const struct dump *dump, uint32_t *omitted)
{
    struct row metadata;
    TRY(metadata_read(dump, &metadata));
    uint64_t flags = row_get(&metadata, META_FLAGS);
    if (!row_has(&metadata, META_FLAGS))
        TRY(omissions_without_metadata(dump, &flags));
    *omitted = 0;
    for (size_t i = 0; i < COUNT_OF(omission_names); i++)
        *omitted |= (uint32_t)flags & omission_names[i].bit;
    return NULL;
}
