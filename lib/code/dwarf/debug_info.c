#include "code/dwarf/debug_info.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/limits.h"
#include "code/dwarf/attributes.h"
#include "code/dwarf/version.h"

struct debug_info {
    VECTOR(struct debug_entry) entries;
    struct map functions; /* by address */
};

/*
 * libdwarf parses the abbreviation table again for each unit, which is costly if many units share a
 * long table. To bound time and memory, it is shown only a part of the table, and each unit is
 * charged to the budget.
 */
#define MOST_ABBREVIATION_BYTES KIB(32)
#define UNIT_CHARGE KIB(16)

struct unit_reader {
    struct cubin *cubin;
    struct debug_info *info;
    struct dwarf_session *session;
};

static struct error *read_siblings(const struct unit_reader *reader, Dwarf_Die first,
                                   unsigned depth);

static struct error *read_subtree(const struct unit_reader *reader, Dwarf_Die die, unsigned depth)
{
    struct dwarf_session *session = reader->session;
    struct debug_info *info = reader->info;
    const size_t index = info->entries.count;
    struct debug_entry entry = {0};
    if (depth == LIMIT_INLINE_DEPTH)
        return error_new(ERROR_LIMIT, "its debugging information is nested too deeply");
    TRY(dwarf_session_error(session, debug_entry_read(session, die, &entry)));
    TRY(cubin_charge(reader->cubin, 2 * sizeof entry));
    TRY(VECTOR_PUSH(&info->entries, entry));
    if (entry.tag == DW_TAG_subprogram && entry.low_pc)
        TRY(map_put(&info->functions, map_key(entry.low_pc, 0), index));

    Dwarf_Die child = NULL;
    TRY(dwarf_session_error(session, dwarf_child(die, &child, &session->failure)));
    TRY(read_siblings(reader, child, depth + 1));
    info->entries.items[index].descendants = (uint32_t)(info->entries.count - index - 1);
    return NULL;
}

/* Frees `first`, which may be NULL. After an error, closing the session frees what is left. */
static struct error *read_siblings(const struct unit_reader *reader, Dwarf_Die first,
                                   unsigned depth)
{
    struct dwarf_session *session = reader->session;
    for (Dwarf_Die die = first, next; die; die = next) {
        TRY(read_subtree(reader, die, depth));
        next = NULL;
        const int result = dwarf_siblingof_b(session->debug, die, true, &next, &session->failure);
        dwarf_dealloc_die(die);
        TRY(dwarf_session_error(session, result));
    }
    return NULL;
}

/* Narrows `sections` to the unit at the cursor, and moves past it. */
static struct error *take_unit(struct cursor *units, struct dwarf_sections *sections)
{
    struct cursor header = *units;
    const uint64_t size = 4 + cursor_uint(&header, 4);
    const uint16_t version = (uint16_t)cursor_uint(&header, 2);
    const uint64_t abbreviations = cursor_uint(&header, 4);
    const uint8_t address_size = cursor_u8(&header);
    sections->info = cursor_bytes(units, size);
    sections->abbreviations.size =
        min_u64(sections->abbreviations.size, abbreviations + MOST_ABBREVIATION_BYTES);
    if (!units->failed && version > NEWEST_DWARF)
        return dwarf_version_unsupported(version);
    return units->failed || version < OLDEST_DWARF || address_size != sizeof(uint64_t)
               ? dwarf_malformed()
               : NULL;
}

static struct error *read_unit(const struct unit_reader *reader)
{
    struct dwarf_session *session = reader->session;
    Dwarf_Unsigned next;
    Dwarf_Half type;
    Dwarf_Die root = NULL;
    TRY(cubin_charge(reader->cubin, UNIT_CHARGE) ?: dwarf_session_open(session));
    int result = dwarf_next_cu_header_d(session->debug, true, NULL, NULL, NULL, NULL, NULL, NULL,
                                        NULL, NULL, &next, &type, &session->failure);
    if (result == DW_DLV_OK)
        result = dwarf_siblingof_b(session->debug, NULL, true, &root, &session->failure);
    TRY(dwarf_session_error(session, result));
    return root ? read_subtree(reader, root, 0) : dwarf_malformed();
}

static struct error *read_entries(struct cubin *cubin, struct debug_info *info)
{
    struct dwarf_sections all;
    TRY(cubin_load_named(cubin, ".debug_info", &all.info));
    if (!all.info.size)
        return NULL;
    TRY(cubin_load_named(cubin, ".debug_abbrev", &all.abbreviations));
    TRY(cubin_load_named(cubin, ".debug_str", &all.strings));
    for (struct cursor units = cursor_over(all.info); cursor_has_more(&units);) {
        SCOPED(dwarf_session_close)
        struct dwarf_session session = {all, .unit_offset = all.info.size - units.left};
        TRY(take_unit(&units, &session.sections));
        TRY(read_unit(&(struct unit_reader){cubin, info, &session}));
    }
    return NULL;
}

struct error *debug_info_read(struct cubin *cubin, struct debug_info **info)
{
    OWNED(debug_info_free) struct debug_info *tree = NULL;
    TRY(ALLOC(&tree, 1));
    TRY(read_entries(cubin, tree));
    *info = TAKE(tree);
    return NULL;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    free(info->entries.items);
    map_release(&info->functions);
    free(info);
}

const struct debug_entry *debug_info_entry(const struct debug_info *info, uint64_t offset)
{
    const size_t rank = VECTOR_RANK(&info->entries, offset, offset);
    return rank && info->entries.items[rank - 1].offset == offset ? &info->entries.items[rank - 1]
                                                                  : NULL;
}

const struct debug_entry *debug_info_function(const struct debug_info *info, uint64_t address)
{
    size_t index;
    return info && map_get(&info->functions, map_key(address, 0), &index)
               ? &info->entries.items[index]
               : NULL;
}

const struct debug_entry *debug_entry_inlined_at(const struct debug_entry *scope, uint64_t address)
{
    const struct debug_entry *const last = scope + scope->descendants;
    for (const struct debug_entry *entry = scope + 1; entry <= last; entry++) {
        if (entry->tag == DW_TAG_inlined_subroutine && debug_entry_holds(entry, address))
            return entry;
        if (entry->tag != DW_TAG_lexical_block)
            entry += entry->descendants;
    }
    return NULL;
}
