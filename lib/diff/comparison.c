#include "diff/comparison.h"

struct error *comparison_skip(struct comparison *comparison, enum aspect aspect, const char *reason)
{
    comparison->totals->skipped[aspect] = true;
    return COMPARISON_NOTIFY(comparison, skipped, aspect, reason);
}

struct error *comparison_finish(struct comparison *comparison, enum aspect aspect,
                                const char *about)
{
    comparison->totals->compared[aspect] = true;
    return COMPARISON_NOTIFY(comparison, compared, aspect, about);
}

struct error *compare_strings(struct comparison *comparison, enum aspect aspect, enum noise noise,
                              const char *item, const char *a, const char *b)
{
    if (a == b || (a && b && strcmp(a, b) == 0))
        return NULL;
    ++*(noise ? &comparison->totals->noise[noise] : &comparison->totals->differences[aspect]);
    if (noise && !comparison->request->all)
        return NULL;
    const struct diff_fact fact = {aspect, noise, item, a, b};
    return COMPARISON_NOTIFY(comparison, fact, &fact);
}

struct error *compare_texts(struct comparison *comparison, enum aspect aspect, enum noise noise,
                            const char *item)
{
    const char *texts[SIDES];
    for (size_t side = A; side < SIDES; side++) {
        struct buffer *text = &comparison->texts[side];
        texts[side] = text->size ? buffer_string(text) : NULL;
        text->size = 0;
        TRY(buffer_check(text));
    }
    TRY(buffer_check(&comparison->item));
    return compare_strings(comparison, aspect, noise, item, texts[A], texts[B]);
}

static struct error *field_to_text(struct buffer *out, const struct row *row,
                                   const struct field *field)
{
    const uint64_t value = field_value(row, field);
    struct short_text spare;
    uint32_t triple[3];
    if (field->type == TYPE_STRING) {
        SCOPED(buffer_release) struct buffer storage = {0};
        const char *text;
        TRY(field_string(row, field, &storage, &text));
        buffer_text(out, text ?: "");
    } else if (field->type == TYPE_TRIPLE && field_triple(row, field, triple)) {
        buffer_text(out, format_triple(triple).text);
    } else if (field->names) {
        buffer_text(out, field_name_of(field, value, &spare) ?: "none");
    } else if (field->type == TYPE_SIGNED) {
        buffer_printf(out, "%" PRId64, sign_extend(value, (size_t)8 * field->size));
    } else {
        buffer_printf(out, field->type == TYPE_ADDRESS ? "0x%016" PRIx64 : "%" PRIu64, value);
    }
    return NULL;
}

static enum noise field_noise(const struct field *field)
{
    static const struct {
        const char *name;
        enum noise noise;
    } fields[] = {
        {"device", NOISE_SCHEDULING},     {"pci_bus", NOISE_SCHEDULING},
        {"pci_device", NOISE_SCHEDULING}, {"grid_status", NOISE_SCHEDULING},
        {"grid", NOISE_HANDLE},           {"parent_grid", NOISE_HANDLE},
        {"host_thread", NOISE_HANDLE},    {"entry", NOISE_RELOCATION},
        {"timestamp", NOISE_TIME},        {"flags", NOISE_DRIVER},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(field->name, fields[i].name) == 0)
            return fields[i].noise;
    return field->type == TYPE_ADDRESS ? NOISE_HANDLE : NOISE_NONE;
}

struct error *compare_rows(struct comparison *comparison, enum aspect aspect, const char *prefix,
                           const struct row *a, const struct row *b)
{
    if (!row_exists(a) || !row_exists(b))
        return NULL;
    VECTOR_EACH (field, &a->dump->layout->tables[a->kind].fields) {
        if (!field_present(a, field) || !field_present(b, field))
            continue;
        TRY(field_to_text(&comparison->texts[A], a, field));
        TRY(field_to_text(&comparison->texts[B], b, field));
        /* A string that a dump has lost is no difference. */
        if (!comparison->texts[A].size || !comparison->texts[B].size)
            comparison->texts[A].size = comparison->texts[B].size = 0;
        comparison->item.size = 0;
        buffer_printf(&comparison->item, "%s%s", prefix, field->name);
        TRY(compare_texts(comparison, aspect, field_noise(field),
                          buffer_string(&comparison->item)));
    }
    return NULL;
}

void location_to_text(struct buffer *out, const struct location *location)
{
    if (location->function)
        buffer_printf(out, "%s+0x%" PRIx64, location_real_frame(location)->function ?: "",
                      location->address - location->function->address);
    else
        buffer_text(out, "unknown code");
}
