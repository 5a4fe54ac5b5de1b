#include "buffers/tie.h"

#include "base/text.h"
#include "dump/metadata.h"
#include "dump/walk.h"

static struct error *take_first_context(void *context, struct place *place)
{
    struct buffers_tie *tie = context;
    if (!tie->context && !tie->thread) {
        tie->context = row_get(&place->context, CONTEXT_ID);
        tie->thread = row_get(&place->context, CONTEXT_HOST_THREAD);
    }
    return NULL;
}

struct error *tie_of_dump(const struct dump *dump, struct buffers_tie *tie)
{
    struct row metadata;
    TRY(metadata_read(dump, &metadata));
    *tie = (struct buffers_tie){.time = row_get(&metadata, META_TIMESTAMP)};
    return dump_walk(dump, KIND_CONTEXTS, take_first_context, tie);
}

enum tie_match tie_compare(const struct buffers_tie *a, const struct buffers_tie *b)
{
    const uint64_t pairs[][2] = {
        {a->time, b->time}, {a->thread, b->thread}, {a->context, b->context}};
    enum tie_match match = TIE_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(pairs) && match != TIE_OTHER; i++)
        if (pairs[i][0] && pairs[i][1])
            match = pairs[i][0] == pairs[i][1] ? TIE_SAME : TIE_OTHER;
    return match;
}

bool tie_is_empty(const struct buffers_tie *tie)
{
    return !tie->time && !tie->thread && !tie->context;
}

static bool read_member(const json_t *tie, const char *key, uint64_t *number)
{
    const json_t *value = json_object_get(tie, key);
    *number = 0;
    if (json_is_string(value))
        return text_to_number(json_string_value(value), number);
    return !value || json_is_null(value) || json_member_uint(tie, key, INT64_MAX, number);
}

struct error *tie_parse(const json_t *line, struct buffers_tie *tie)
{
    const json_t *value = json_object_get(line, TIE_KEY);
    if (!value || json_is_null(value))
        return NULL;
    tie->assumed = json_is_true(json_object_get(value, "assumed"));
    if (json_is_object(value) && read_member(value, "time", &tie->time) &&
        read_member(value, "thread", &tie->thread) && read_member(value, "context", &tie->context))
        return NULL;
    return error_new(ERROR_CORRUPT, "\"" TIE_KEY "\" must be an object of whole numbers");
}

void tie_emit(struct buffer *out, const struct buffers_tie *tie)
{
    buffer_printf(out,
                  "\"" TIE_KEY "\":{\"time\":%" PRIu64 ",\"thread\":%" PRIu64
                  ",\"context\":\"0x%" PRIx64 "\"%s},",
                  tie->time, tie->thread, tie->context, tie->assumed ? ",\"assumed\":true" : "");
}
