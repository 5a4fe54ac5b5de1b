#include "dump/metadata.h"

#include "dump/tree.h"

#define DRIVER_OF_RELEASE_1 580

const struct omission_name omission_names[10] = {
    {OMIT_GLOBAL, "global"},       {OMIT_SHARED, "shared"},
    {OMIT_LOCAL, "local"},         {OMIT_BANKS, "constbank"},
    {OMIT_CUBINS, "elfimg"},       {OMIT_IDLE_MODULES, "idle-modules"},
    {OMIT_IDLE_CODE, "idle-code"}, {OMIT_PTX, "ptx"},
    {OMIT_REGISTERS, "registers"}, {OMIT_UNREAD_PARAMS, "unread-params"},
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

static struct error *count_relocated_cubin_names(const struct dump *dump, uint64_t *count)
{
    SCOPED(buffer_release) struct buffer storage = {0};
    for (uint64_t at = 0; at < dump->names.size;) {
        const char *name;
        TRY(source_read_string(dump->cache, dump->names, at, LIMIT_NAME_LENGTH, &storage, &name));
        if (!name)
            break;
        *count += text_after(name, ".cudbg.relfimg") != NULL;
        at += strlen(name) + 1;
    }
    return NULL;
}

/*
 * Release 1 of cudcore-strip recorded idle modules in bit 30 of the metadata's flags, which drivers
 * set too. Its dumps still name the cubins that it dropped. If it dropped none, or the names were
 * rebuilt, a lone cubin shows it: the drivers of its time always dump modules of their own.
 */
static struct error *stripped_by_release_1(const struct dump *dump, const struct row *metadata,
                                           bool *stripped)
{
    uint64_t names = 0, cubins = 0;
    TRY(count_relocated_cubin_names(dump, &names));
    for (uint32_t index = 0; index < dump_section_count(dump); index++)
        cubins += tree_kind(&dump->tree, index) == KIND_RELOCATED_CUBIN;
    *stripped = names > cubins ||
                (cubins == 1 && row_get(metadata, META_DRIVER_MAJOR) <= DRIVER_OF_RELEASE_1);
    return NULL;
}

static struct error *flags_of_metadata(const struct dump *dump, const struct row *metadata,
                                       uint32_t *flags)
{
    bool stripped = false;
    *flags = (uint32_t)row_get(metadata, META_FLAGS);
    if (*flags & OMIT_IDLE_MODULES)
        TRY(stripped_by_release_1(dump, metadata, &stripped));
    *flags &= (uint32_t)(DRIVER_OMISSIONS | (stripped ? OMIT_IDLE_MODULES : 0));
    return NULL;
}

struct error *dump_omissions_in_header(const struct dump *dump, uint32_t *omitted)
{
    uint8_t field[sizeof(Elf64_Word)] = {0};
    if (dump->source->size >= ELF_HEADER_SIZE)
        TRY(source_read(dump->cache, offsetof(Elf64_Ehdr, e_flags), field, sizeof field));
    *omitted = load_u32(field) & OMISSIONS_IN_HEADER ? load_u32(field) : 0;
    return NULL;
}

struct error *dump_omissions(const struct dump *dump, uint32_t *omitted)
{
    struct row metadata;
    uint32_t header, flags = 0;
    TRY(metadata_read(dump, &metadata) ?: dump_omissions_in_header(dump, &header));
    TRY(flags_of_metadata(dump, &metadata, &flags));
    if (header)
        flags |= header;
    else if (!row_has(&metadata, META_FLAGS))
        flags = evident_omissions(dump);
    *omitted = 0;
    for (size_t i = 0; i < COUNT_OF(omission_names); i++)
        *omitted |= flags & omission_names[i].bit;
    return NULL;
}
