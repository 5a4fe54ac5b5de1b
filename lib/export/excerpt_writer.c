#include "export/excerpt_writer.h"

static void count_run(struct remains *remains, const struct section *section, uint64_t at,
                      uint64_t size)
{
    if (section->kind == KIND_PARAM) {
        remains->param_bytes += size;
    } else if (section->kind == KIND_SHARED) {
        remains->shared_bytes += size;
    } else if (section->kind == KIND_LOCAL) {
        remains->local_bytes += size;
    } else if (!kind_is_region(section->kind)) {
        remains->registers += size / sizeof(uint32_t);
    } else {
        remains->global_bytes += size;
        if (remains->global_places++ >= REMAINS_NAMED)
            return;
        remains->first_places[remains->global_places - 1].address = section->header.sh_addr + at;
        remains->first_places[remains->global_places - 1].size = size;
    }
}

struct error *excerpt_writer_add(struct excerpt_writer *writer, const struct dump *dump,
                                 const struct section *section, uint32_t new_index,
                                 struct remains *remains)
{
    struct buffer *out = &writer->entries;
    buffer_varint(out, new_index - writer->last_index);
    buffer_varint(out, section->bytes.size);
    writer->last_index = new_index;
    uint64_t end = 0;
    for (struct extent run; (run = dump_first_held(dump, extent_from(section->bytes, end))).size;) {
        const uint64_t at = run.offset - section->bytes.offset;
        buffer_varint(out, run.size);
        buffer_varint(out, at - end);
        if (out->size + run.size > EXCERPT_LARGEST_RECORD - KIB(1))
            return error_new(ERROR_LIMIT, "the report rests on too much of the dump to share it");
        uint8_t *room = buffer_room(out, run.size);
        TRY(room ? source_read(dump->cache, run.offset, room, run.size) : error_no_memory());
        out->size += run.size;
        count_run(remains, section, at, run.size);
        end = at + run.size;
    }
    buffer_varint(out, 0);
    return buffer_check(out);
}

struct error *excerpt_writer_finish(const struct excerpt_writer *writer, uint32_t section_count,
                                    bool knows_mappings, struct buffer *out)
{
    buffer_varint(out, EXCERPT_VERSION);
    buffer_varint(out, section_count);
    buffer_varint(out, knows_mappings);
    buffer_append(out, writer->entries.data, writer->entries.size);
    return buffer_check(out);
}
