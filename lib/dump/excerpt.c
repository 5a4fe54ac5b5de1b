/*
 * The sections of an excerpt get offsets far past the end of the file, which only `dump->cache` can
 * read. So code that does not know of excerpts gets an error, and never a made-up value.
 */
#include "dump/excerpt.h"

#include "base/cursor.h"
#include "dump/metadata.h"
#include "dump/tree.h"

/*
 * Such an offset has its section's kind in the top byte. The next bit is set if the bytes are in
 * the record, and clear if they are in the file.
 */
#define KIND_SHIFT 56
#define IN_RECORD (UINT64_C(1) << (KIND_SHIFT - 1))

struct excerpt_section {
    uint64_t index;
    struct extent bytes;
};

/* Neighbouring bytes that were kept. `start` leaves out the kind, so that the runs are in order. */
struct kept_run {
    uint64_t start;
    struct bytes contents;
};

struct excerpt {
    struct source base;
    struct source *file;
    kind_set removed_kinds; /* a section of these is gone unless it is listed */
    bool has_record, knows_mappings;
    struct buffer record;
    VECTOR(struct excerpt_section) sections;
    VECTOR(struct kept_run) runs;
    struct excerpt_filter *filter;
};

enum kind excerpt_kind_of(struct extent bytes)
{
    return (enum kind)(bytes.offset >> KIND_SHIFT);
}

static uint64_t without_kind(uint64_t offset)
{
    return offset & ((UINT64_C(1) << KIND_SHIFT) - 1);
}

static struct extent with_kind(struct extent bytes, enum kind kind)
{
    return (struct extent){bytes.offset | (uint64_t)kind << KIND_SHIFT, bytes.size};
}

static bool is_filtered(const struct excerpt *excerpt, enum kind kind)
{
    return excerpt->filter && excerpt->filter->kinds & KIND_BIT(kind);
}

/* The first run that ends after `offset`, or NULL. */
static const struct kept_run *run_from(const struct excerpt *excerpt, uint64_t offset)
{
    size_t rank = VECTOR_RANK(&excerpt->runs, start, offset);
    if (rank &&
        offset - excerpt->runs.items[rank - 1].start < excerpt->runs.items[rank - 1].contents.size)
        rank--;
    return rank < excerpt->runs.count ? &excerpt->runs.items[rank] : NULL;
}

static struct extent first_stored(const struct excerpt *excerpt, struct extent bytes)
{
    if (!(bytes.offset & IN_RECORD))
        return bytes;
    const uint64_t from = without_kind(bytes.offset), to = from + bytes.size;
    const struct kept_run *run = run_from(excerpt, from);
    if (!run || run->start >= to)
        return (struct extent){0};
    const uint64_t start = max_u64(run->start, from);
    return (struct extent){bytes.offset + (start - from),
                           min_u64(run->start + run->contents.size, to) - start};
}

static struct extent first_held(const struct excerpt *excerpt, struct extent bytes)
{
    if (!is_filtered(excerpt, excerpt_kind_of(bytes)))
        return first_stored(excerpt, bytes);
    for (struct extent stored; (stored = first_stored(excerpt, bytes)).size;) {
        const struct extent kept = excerpt->filter->first_kept(excerpt->filter, stored);
        if (kept.size)
            return kept;
        bytes = extent_from(bytes, extent_end(stored) - bytes.offset);
    }
    return (struct extent){0};
}

static struct error *read_excerpt(struct source *source, uint64_t offset, uint8_t *data,
                                  size_t size)
{
    const struct excerpt *excerpt = CONTAINER_OF(source, struct excerpt, base);
    const struct extent wanted = {offset, size};
    if (!excerpt_kind_of(wanted))
        return source_read(excerpt->file, offset, data, size);
    if (first_held(excerpt, wanted).size != size)
        return error_new(ERROR_ABSENT, "not captured: cudcore-strip removed these bytes");
    if (is_filtered(excerpt, excerpt_kind_of(wanted)))
        TRY(excerpt->filter->note_read(excerpt->filter, wanted));
    offset = without_kind(offset);
    if (!(offset & IN_RECORD))
        return source_read(excerpt->file, offset, data, size);
    const struct kept_run *run = run_from(excerpt, offset);
    memcpy(data, run->contents.data + (offset - run->start), size);
    return NULL;
}

static void destroy_excerpt(struct source *source)
{
    struct excerpt *excerpt = CONTAINER_OF(source, struct excerpt, base);
    source_close(excerpt->file);
    buffer_release(&excerpt->record);
    free(excerpt->sections.items);
    free(excerpt->runs.items);
    free(excerpt);
}

static const struct source_class excerpt_class = {read_excerpt, destroy_excerpt};

/* Returns NULL if no section of the dump is partly removed. */
static struct excerpt *excerpt_of(const struct dump *dump)
{
    return dump->cache->class == &excerpt_class ? CONTAINER_OF(dump->cache, struct excerpt, base)
                                                : NULL;
}

static struct error *attach(struct dump *dump, struct excerpt **excerpt)
{
    if ((*excerpt = excerpt_of(dump)))
        return NULL;
    TRY(ALLOC(excerpt, 1));
    (*excerpt)->base =
        (struct source){&excerpt_class, dump->cache->form, (uint64_t)KIND_COUNT << KIND_SHIFT};
    (*excerpt)->file = dump->cache;
    dump->cache = &(*excerpt)->base;
    return NULL;
}

struct extent dump_first_held(const struct dump *dump, struct extent bytes)
{
    if (!bytes.size)
        return bytes;
    return excerpt_kind_of(bytes) ? first_held(excerpt_of(dump), bytes)
                                  : extents_first_gap(&dump->holes, bytes);
}

struct extent dump_held_prefix(const struct dump *dump, struct extent bytes)
{
    const struct extent held = dump_first_held(dump, bytes);
    return held.offset == bytes.offset ? held : (struct extent){0};
}

bool dump_holds(const struct dump *dump, struct extent bytes, uint64_t offset, uint64_t size)
{
    return range_fits(offset, size, bytes.size) &&
           dump_first_held(dump, (struct extent){bytes.offset + offset, size}).size == size;
}

struct error *dump_load_held(const struct dump *dump, struct extent bytes, struct buffer *data,
                             struct buffer *removed)
{
    if (dump_holds(dump, bytes, 0, bytes.size))
        return source_load(dump->cache, bytes.offset, bytes.size, data);
    TRY(buffer_resize(data, bytes.size));
    memset(data->data, 0, bytes.size);
    if (removed) {
        TRY(buffer_resize(removed, bytes.size));
        memset(removed->data, true, bytes.size);
    }
    for (struct extent held, rest = bytes; (held = dump_first_held(dump, rest)).size;) {
        const size_t at = held.offset - bytes.offset;
        TRY(source_read(dump->cache, held.offset, data->data + at, held.size));
        if (removed)
            memset(removed->data + at, false, held.size);
        rest = extent_from(bytes, at + held.size);
    }
    return NULL;
}

struct error *dump_read_bulk(const struct dump *dump, struct extent bytes, uint64_t offset,
                             void *data, size_t size)
{
    /* The record is in memory, so reading it does not touch the cache of the file. */
    return excerpt_kind_of(bytes) ? dump_read(dump, bytes, offset, data, size)
                                  : source_read(dump->source, bytes.offset + offset, data, size);
}

struct error *dump_knows_mappings(const struct dump *dump, bool *knows)
{
    const struct excerpt *excerpt = excerpt_of(dump);
    uint32_t omitted;
    TRY(dump_omissions(dump, &omitted));
    *knows = dump->regions.count &&
             (excerpt && excerpt->has_record ? excerpt->knows_mappings : !(omitted & OMIT_GLOBAL));
    return NULL;
}

bool excerpt_resolve(const struct dump *dump, struct section *section)
{
    const struct excerpt *excerpt = excerpt_of(dump);
    if (!excerpt)
        return true;
    const size_t rank = VECTOR_RANK(&excerpt->sections, index, section->index);
    if (rank && excerpt->sections.items[rank - 1].index == section->index)
        section->bytes = excerpt->sections.items[rank - 1].bytes;
    else if (excerpt->removed_kinds & KIND_BIT(section->kind))
        return false;
    else if (is_filtered(excerpt, section->kind))
        section->bytes = with_kind(section->bytes, section->kind);
    section->header.sh_size = section->bytes.size;
    return true;
}

struct error *excerpt_set_filter(struct dump *dump, struct excerpt_filter *filter)
{
    struct excerpt *excerpt;
    TRY(attach(dump, &excerpt));
    excerpt->filter = filter;
    VECTOR_EACH (region, &dump->regions)
        if (is_filtered(excerpt, region->kind))
            region->bytes = with_kind(region->bytes, region->kind);
    return NULL;
}

/* The same limits hold as for a section that the file has whole. */
static bool size_is_possible(const struct section *section, uint64_t size)
{
    if (kinds[section->kind].content == CONTENT_WORDS)
        return size % 4 == 0 && size / 4 <= LIMIT_REGISTERS;
    return kinds[section->kind].content == CONTENT_MEMORY &&
           size <= UINT64_MAX - section->header.sh_addr;
}

static struct error *parse_runs(struct excerpt *excerpt, struct cursor *in, struct extent bytes)
{
    for (uint64_t size, at = 0; (size = cursor_varint_up_to(in, bytes.size - at)); at += size) {
        at += cursor_varint_up_to(in, bytes.size - at - size);
        TRY(VECTOR_PUSH(&excerpt->runs,
                        (struct kept_run){bytes.offset + at, cursor_bytes(in, size)}));
    }
    return NULL;
}

static struct error *parse_sections(const struct dump *dump, struct excerpt *excerpt,
                                    struct cursor *in)
{
    struct extent bytes = {IN_RECORD};
    for (uint32_t index = 0; cursor_has_more(in);) {
        struct section section;
        const uint64_t step = cursor_varint_up_to(in, dump_section_count(dump) - 1 - index);
        index += (uint32_t)step;
        bytes.offset += bytes.size;
        bytes.size = cursor_varint_up_to(in, LIMIT_DUMP_SIZE - (bytes.offset - IN_RECORD));
        TRY(dump_section(dump, index, &section));
        in->failed |= !step || !size_is_possible(&section, bytes.size);
        TRY(VECTOR_PUSH(&excerpt->sections,
                        (struct excerpt_section){index, with_kind(bytes, section.kind)}));
        TRY(parse_runs(excerpt, in, bytes));
    }
    return NULL;
}

static struct error *parse_record(struct dump *dump, struct excerpt *excerpt, struct extent bytes)
{
    if (bytes.size > EXCERPT_LARGEST_RECORD)
        return error_new(ERROR_LIMIT, "the list of what cudcore-strip kept is too large");
    TRY(source_load(dump->source, bytes.offset, bytes.size, &excerpt->record));
    struct cursor in = cursor_over(buffer_bytes(&excerpt->record));
    if (cursor_varint(&in) > EXCERPT_VERSION)
        return error_new(ERROR_UNSUPPORTED, "was stripped by a later release of cudcore");
    /* A tool that drops sections without knowing of the record leaves its indexes wrong. */
    in.failed |= cursor_varint(&in) != dump_section_count(dump);
    excerpt->knows_mappings = cursor_varint_up_to(&in, 1);
    excerpt->has_record = true;
    TRY(parse_sections(dump, excerpt, &in));
    if (!in.failed)
        return NULL;
    excerpt->sections.count = excerpt->runs.count = 0;
    excerpt->removed_kinds = REGISTER_KINDS | KIND_BIT(KIND_PARAM);
    dump_report(dump, DUMP_DAMAGED, "the list of what cudcore-strip kept does not fit the dump");
    return NULL;
}

struct error *excerpt_load(struct dump *dump, uint32_t index)
{
    uint32_t omitted;
    struct excerpt *excerpt;
    struct section record;
    TRY(dump_omissions_in_header(dump, &omitted));
    if (!index && !(omitted & (OMIT_REGISTERS | OMIT_UNREAD_PARAMS)))
        return NULL;
    TRY(attach(dump, &excerpt));
    excerpt->removed_kinds = (omitted & OMIT_REGISTERS ? REGISTER_KINDS : 0) |
                             (omitted & OMIT_UNREAD_PARAMS ? KIND_BIT(KIND_PARAM) : 0);
    TRY(dump_section(dump, index, &record));
    return index ? parse_record(dump, excerpt, record.bytes) : NULL;
}
