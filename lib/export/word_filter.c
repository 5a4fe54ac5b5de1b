#include "export/word_filter.h"

#define WORD 4

static size_t register_set_of(struct extent bytes)
{
    const enum kind kind = excerpt_kind_of(bytes);
    return (size_t)__builtin_popcount(REGISTER_KINDS & (KIND_BIT(kind) - 1));
}

bool *word_filter_registers(struct word_filter *filter, const struct removable_part *part)
{
    return filter->registers[register_set_of(part->bytes)];
}

static bool goes_by_register(const struct word_filter *filter, struct extent bytes)
{
    return filter->by_register && REGISTER_KINDS & KIND_BIT(excerpt_kind_of(bytes));
}

static struct extent overlap(struct extent a, struct extent b)
{
    const uint64_t start = max_u64(a.offset, b.offset), end = min_u64(extent_end(a), extent_end(b));
    return start < end ? (struct extent){start, end - start} : (struct extent){0};
}

/* The first stretch of chosen registers in `part`, which lies in `run`. */
static struct extent first_chosen(const struct word_filter *filter, struct extent run,
                                  struct extent part)
{
    const bool *chosen = filter->registers[register_set_of(run)];
    const uint64_t limit = min_u64((extent_end(part) - run.offset) / WORD, LIMIT_REGISTERS);
    uint64_t first = (part.offset - run.offset) / WORD, end;
    while (first < limit && !chosen[first])
        first++;
    for (end = first; end < limit && chosen[end];)
        end++;
    return overlap(part, (struct extent){run.offset + first * WORD, (end - first) * WORD});
}

static struct extent first_kept(struct excerpt_filter *base, struct extent bytes)
{
    struct word_filter *filter = CONTAINER_OF(base, struct word_filter, base);
    filter->queries++;
    if (filter->recording)
        return bytes;
    const size_t rank = VECTOR_RANK(&filter->runs, offset, bytes.offset);
    for (size_t i = rank ? rank - 1 : 0; i < filter->runs.count; i++) {
        const struct extent run = filter->runs.items[i];
        struct extent part = overlap(run, bytes);
        if (part.size && goes_by_register(filter, run))
            part = first_chosen(filter, run, part);
        if (part.size || run.offset >= extent_end(bytes))
            return part;
    }
    return (struct extent){0};
}

static struct error *note_read(struct excerpt_filter *base, struct extent bytes)
{
    struct word_filter *filter = CONTAINER_OF(base, struct word_filter, base);
    if (!filter->recording || excerpt_kind_of(bytes) == KIND_PARAM)
        return NULL;
    /* A loop may read the same few words a million times. */
    if (filter->parts.count > 2 * filter->tidy_count + 4096)
        word_filter_tidy(filter);
    return VECTOR_PUSH(&filter->parts, (struct removable_part){bytes, .kept = true});
}

void word_filter_start(struct word_filter *filter, kind_set filtered)
{
    *filter = (struct word_filter){{filtered, first_kept, note_read}, .recording = true};
}

void word_filter_release(struct word_filter *filter)
{
    free(filter->parts.items);
    free(filter->runs.items);
}

static int compare_parts(const void *a, const void *b)
{
    return compare_u64(((const struct removable_part *)a)->bytes.offset,
                       ((const struct removable_part *)b)->bytes.offset);
}

void word_filter_tidy(struct word_filter *filter)
{
    VECTOR_SORT(&filter->parts, compare_parts);
    size_t count = 0;
    VECTOR_EACH (part, &filter->parts) {
        struct extent *last = count ? &filter->parts.items[count - 1].bytes : NULL;
        if (part->kept && last && part->bytes.offset < extent_end(*last))
            last->size = max_u64(last->size, extent_end(part->bytes) - last->offset);
        else if (part->kept)
            filter->parts.items[count++] = *part;
    }
    filter->parts.count = filter->tidy_count = count;
}

struct error *word_filter_apply(struct word_filter *filter)
{
    filter->recording = false;
    filter->runs.count = 0;
    VECTOR_EACH (part, &filter->parts) {
        struct extent *last =
            filter->runs.count ? &filter->runs.items[filter->runs.count - 1] : NULL;
        if (!part->kept)
            continue;
        if (last && extent_end(*last) == part->bytes.offset && !goes_by_register(filter, *last))
            last->size += part->bytes.size;
        else
            TRY(VECTOR_PUSH(&filter->runs, part->bytes));
    }
    return NULL;
}

static bool word_is_chosen(const struct word_filter *filter, const struct removable_part *part,
                           uint64_t at)
{
    return !goes_by_register(filter, part->bytes) ||
           (at / WORD < LIMIT_REGISTERS &&
            filter->registers[register_set_of(part->bytes)][at / WORD]);
}

struct error *word_filter_cut(struct word_filter *filter, size_t most)
{
    const size_t count = filter->parts.count;
    size_t words = 0;
    VECTOR_EACH (part, &filter->parts)
        for (uint64_t at = 0; !part->fixed && at < part->bytes.size; at += WORD)
            words += word_is_chosen(filter, part, at);
    if (words > most)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct removable_part whole = filter->parts.items[i];
        filter->parts.items[i].kept = whole.fixed;
        for (uint64_t at = 0; !whole.fixed && at < whole.bytes.size; at += WORD) {
            const struct extent word = {whole.bytes.offset + at,
                                        min_u64(WORD, whole.bytes.size - at)};
            const struct part_role role = {whole.role.known, whole.role.offset + at, whole.role.pc};
            if (word_is_chosen(filter, &whole, at))
                TRY(VECTOR_PUSH(&filter->parts, (struct removable_part){word, true, .role = role}));
        }
    }
    filter->by_register = false;
    word_filter_tidy(filter);
    return NULL;
}
