#include "buffers/mention.h"

#include "base/emit.h"
#include "buffers/print.h"

/* Empties `text`. */
static struct error *move_to_pool(struct buffer *text, struct string_pool *pool, const char **kept)
{
    *kept = buffer_string(text);
    text->size = 0;
    return buffer_check(text) ?: string_pool_adopt(pool, kept);
}

static void add_phrase(struct buffer *out, const struct buffer_match *match)
{
    const struct gpu_buffer *buffer = match->buffer;
    const bool has_history = buffer->details->allocated_at || buffer->details->freed_at;
    if (match->candidates > 1)
        buffer_printf(out, "one of %" PRIu64 " freed buffers, such as ", match->candidates);
    if (buffer->name) {
        gpu_buffer_name(out, buffer);
        buffer_text(out, " (");
        gpu_buffer_form(out, buffer);
        buffer_text(out, has_history ? "), " : ")");
    } else {
        buffer_text(out, has_history ? "a buffer " : "a buffer of ");
        if (!has_history)
            gpu_buffer_form(out, buffer);
    }
    gpu_buffer_history(out, buffer);
}

struct error *buffer_mention_make(const struct buffer_list *list, uint64_t address,
                                  struct string_pool *pool, struct buffer_mention *mention)
{
    const struct buffer_match match = buffer_list_at(list, address);
    const struct gpu_buffer *buffer = match.buffer;
    *mention = (struct buffer_mention){0};
    if (!buffer)
        return NULL;
    struct tensor_index index;
    if (gpu_buffer_index_at(buffer, address, &index) &&
        (address - buffer->address) % buffer->details->type->size == 0)
        mention->type = buffer->details->type;
    mention->at_start = address == buffer->address;
    mention->freed = gpu_buffer_is_freed(buffer);
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_match_emit(&text, NULL, &match);
    TRY(move_to_pool(&text, pool, &mention->json));
    add_phrase(&text, &match);
    TRY(move_to_pool(&text, pool, &mention->phrase));
    /* If several freed buffers held the address, naming one of them would be a guess. */
    if (!buffer->name || match.candidates > 1)
        return NULL;
    gpu_buffer_name(&text, buffer);
    TRY(move_to_pool(&text, pool, &mention->name));
    gpu_buffer_location(&text, buffer, address);
    return move_to_pool(&text, pool, &mention->location);
}

void buffer_mention_emit(struct buffer *out, const char *key, const struct buffer_mention *mention)
{
    emit_raw(out, key, mention->json ?: "null");
}
