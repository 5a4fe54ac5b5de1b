#include "memory/print.h"

#include "base/emit.h"
#include "buffers/print.h"

/* A region, symbol, function, bank or parameter's buffer that contains an address. */
struct holder {
    const char *key;
    struct short_text label; /* its name, if the dump gives none */
    const char *name;
    uint64_t offset, size; /* a size of 0 is unknown */
};

enum {
    HOLDER_REGION,
    HOLDER_SYMBOL,
    HOLDER_FUNCTION,
    HOLDER_BANK,
    HOLDER_PARAM,
    HOLDER_COUNT
};

static void fill(struct holder *holder, const char *name, uint64_t offset, uint64_t size)
{
    holder->name = name ?: holder->label.text;
    holder->offset = offset;
    holder->size = size;
}

static void list_holders(const struct address_facts *where, struct holder holders[HOLDER_COUNT])
{
    static const char *const keys[] = {"region", "symbol", "function", "bank", "param"};
    const uint64_t address = where->target.address;
    for (size_t i = 0; i < HOLDER_COUNT; i++)
        holders[i] = (struct holder){.key = keys[i]};
    if (where->region) {
        holders[HOLDER_REGION].label = short_printf("0x%016" PRIx64, where->region->address);
        fill(&holders[HOLDER_REGION], NULL, address - where->region->address,
             where->region->bytes.size);
    }
    if (where->variable)
        fill(&holders[HOLDER_SYMBOL], where->variable->name, address - where->variable->address,
             where->variable->size);
    if (where->code)
        fill(&holders[HOLDER_FUNCTION], location_real_frame(where->code)->function,
             address - where->code->function->address, where->code->function->size);
    if (row_exists(&where->bank)) {
        holders[HOLDER_BANK].label =
            short_printf("const:%" PRIu64 ":0", row_get(&where->bank, BANK_ID));
        fill(&holders[HOLDER_BANK], NULL, address - row_get(&where->bank, BANK_ADDRESS),
             row_get(&where->bank, BANK_SIZE));
    }
    if (where->param) {
        holders[HOLDER_PARAM].label = short_printf("param:%" PRIu32, where->param->ordinal);
        fill(&holders[HOLDER_PARAM], NULL, where->param_offset, 0);
    }
}

static const struct source_frame *source_line(const struct address_facts *where)
{
    return where->code && where->code->frames.items->file ? where->code->frames.items : NULL;
}

static void add_buffer_line(struct buffer *out, const struct buffer_match *match)
{
    const struct gpu_buffer *buffer = match->buffer;
    SCOPED(buffer_release) struct buffer line = {0};
    gpu_buffer_location(&line, buffer, match->address);
    buffer_text(&line, " (of ");
    gpu_buffer_form(&line, buffer);
    buffer_text(&line, buffer->details->allocated_at || buffer->details->freed_at ? ", " : "");
    gpu_buffer_history(&line, buffer);
    if (match->candidates > 1)
        buffer_printf(&line, "; one of %" PRIu64 " freed buffers that lay there",
                      match->candidates);
    buffer_text(out, "buffer    ");
    text_escape(out, buffer_string(&line));
    buffer_text(out, ")\n");
    out->failed |= line.failed;
}

void address_facts_to_text(struct buffer *out, const struct address_facts *where,
                           const struct buffer_match *match)
{
    struct holder holders[HOLDER_COUNT];
    list_holders(where, holders);
    buffer_printf(out, "address   0x%016" PRIx64 "\nspace     %s\n", where->target.address,
                  where->space);
    if (match->buffer)
        add_buffer_line(out, match);
    for (const struct holder *holder = holders; holder < holders + HOLDER_COUNT; holder++) {
        if (!holder->name)
            continue;
        buffer_printf(out, "%-10s", holder->key);
        text_escape(out, holder->name);
        buffer_printf(out, "+%" PRIu64 " (0x%" PRIx64, holder->offset, holder->offset);
        if (holder->size)
            buffer_printf(out, " of 0x%" PRIx64 " bytes)\n", holder->size);
        else
            buffer_printf(out, " bytes on%s)\n",
                          match->buffer ? "" : "; where the buffer ends is unknown");
    }
    const struct source_frame *frame = source_line(where);
    if (frame) {
        buffer_text(out, "source    ");
        text_escape(out, frame->file);
        buffer_printf(out, ":%" PRIu32 "\n", frame->line);
    }
}

/*
 * The keys get the prefix "in_" because a JSON key has the same type everywhere, and in the tables
 * `function` and `bank` are not objects.
 */
static void emit_holder(struct buffer *out, const struct holder *holder)
{
    const struct short_text key = short_printf("in_%s", holder->key);
    if (!holder->name) {
        emit_null(out, key.text);
        return;
    }
    emit_object(out, key.text);
    emit_string(out, "name", holder->name);
    emit_uint(out, "offset", holder->offset);
    if (holder->size)
        emit_uint(out, "size", holder->size);
    else
        emit_null(out, "size");
    emit_object_end(out);
}

void address_facts_to_json(struct buffer *out, const struct address_facts *where,
                           const struct buffer_match *match, bool captured)
{
    struct holder holders[HOLDER_COUNT];
    list_holders(where, holders);
    emit_object(out, NULL);
    emit_address(out, "address", where->target.address);
    emit_string(out, "address_space", where->space);
    emit_bool(out, "captured", captured);
    for (size_t i = 0; i < HOLDER_COUNT; i++)
        emit_holder(out, &holders[i]);
    buffer_match_emit(out, "buffer", match);
    const struct source_frame *frame = source_line(where);
    emit_string(out, "file", frame ? frame->file : NULL);
    if (frame && frame->line)
        emit_uint(out, "line", frame->line);
    else
        emit_null(out, "line");
    emit_line_end(out);
}
