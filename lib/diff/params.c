/* Compares the parameters of paired launches, as far as their kernel can read them. */
#include "diff/host_address.h"
#include "diff/param_reads.h"
#include "diff/relocation.h"

#define WORD sizeof(uint64_t)

struct launch_pair {
    struct comparison *comparison;
    const struct place *places;
    struct params params[SIDES];
    struct buffer uses[SIDES]; /* found when the first difference needs them */
    bool has_uses;
};

/* A range of bytes in A's parameters, and the matching range in B's. */
struct stretch {
    uint64_t offsets[SIDES]; /* in the blocks of parameters */
    size_t size;
};

static void launch_pair_release(struct launch_pair *pair)
{
    for (size_t side = A; side < SIDES; side++) {
        params_release(&pair->params[side]);
        buffer_release(&pair->uses[side]);
    }
}

static struct stretch word_of(struct stretch whole, size_t at)
{
    return (struct stretch){{whole.offsets[A] + at, whole.offsets[B] + at},
                            min_u64(WORD, whole.size - at)};
}

static uint64_t value_in(const struct launch_pair *pair, size_t side, struct stretch word)
{
    return load_uint(pair->params[side].block.data + word.offsets[side], word.size);
}

/* A byte that cudcore-strip removed from either dump is no difference. */
static bool byte_differs(const struct launch_pair *pair, struct stretch word, size_t at)
{
    return (uint8_t)((value_in(pair, A, word) ^ value_in(pair, B, word)) >> 8 * at) &&
           params_hold(&pair->params[A], word.offsets[A] + at, 1) &&
           params_hold(&pair->params[B], word.offsets[B] + at, 1);
}

static bool word_differs(const struct launch_pair *pair, struct stretch word)
{
    for (size_t at = 0; at < word.size; at++)
        if (byte_differs(pair, word, at))
            return true;
    return false;
}

static struct error *difference_is_read(struct launch_pair *pair, struct stretch word, bool *read)
{
    for (size_t side = A; !pair->has_uses && side < SIDES; side++)
        TRY(param_reads_find(pair->comparison->sides[side].program, &pair->places[side],
                             &pair->uses[side]));
    pair->has_uses = true;
    *read = false;
    for (size_t at = 0; at < word.size; at++)
        *read |= byte_differs(pair, word, at) &&
                 (pair->uses[A].data[word.offsets[A] + at] != BYTE_UNREAD ||
                  pair->uses[B].data[word.offsets[B] + at] != BYTE_UNREAD);
    return NULL;
}

/* The word must differ. */
static struct error *classify_word(struct launch_pair *pair, struct stretch word, enum noise *noise)
{
    const struct side *sides = pair->comparison->sides;
    const uint64_t a = value_in(pair, A, word), b = value_in(pair, B, word);
    bool relocated, read;
    TRY(pointers_relocated(pair->comparison, a, b, &relocated));
    *noise = NOISE_RELOCATION;
    if (relocated)
        return NULL;
    TRY(difference_is_read(pair, word, &read));
    if (!read)
        *noise = NOISE_UNREAD;
    else if (!word_is_host_address(&sides[A].place.context, a) ||
             !word_is_host_address(&sides[B].place.context, b))
        *noise = NOISE_NONE;
    return NULL;
}

/* Compares bytes whose fields are unknown, 64 bits at a time. */
static struct error *compare_words(struct launch_pair *pair, const char *name, struct stretch bytes)
{
    struct comparison *comparison = pair->comparison;
    for (size_t at = 0; at < bytes.size; at += WORD) {
        const struct stretch word = word_of(bytes, at);
        enum noise noise;
        if (!word_differs(pair, word))
            continue;
        TRY(classify_word(pair, word, &noise));
        for (size_t side = A; side < SIDES; side++)
            buffer_printf(&comparison->texts[side], "0x%016" PRIx64, value_in(pair, side, word));
        comparison->item.size = 0;
        buffer_printf(&comparison->item, "%s, word at %zu", name, at);
        TRY(compare_texts(comparison, ASPECT_PARAMS, noise, buffer_string(&comparison->item)));
    }
    return NULL;
}

static void param_to_text(struct buffer *out, const struct dump *dump, const struct param *param)
{
    uint64_t pointer;
    const struct region *region =
        param_pointer(param, &pointer) ? dump_region_at(dump, pointer) : NULL;
    buffer_text(out, param->value);
    if (region)
        buffer_printf(out, " (region+0x%" PRIx64 ")", pointer - region->address);
}

static struct error *compare_values(struct comparison *comparison, const char *name,
                                    const struct param *a, const struct param *b, enum noise noise)
{
    param_to_text(&comparison->texts[A], comparison->sides[A].dump, a);
    param_to_text(&comparison->texts[B], comparison->sides[B].dump, b);
    return compare_texts(comparison, ASPECT_PARAMS, noise, name);
}

/*
 * Whether the parameter's text shows all of its value. With DWARF, the text leaves out a struct's
 * padding, which does no harm, but it also cuts a long value short.
 */
static bool is_spelled_out(const struct param *param)
{
    return !param->removed &&
           (param->size <= WORD || (param->name && !strstr(param->value, "...")));
}

static struct error *compare_param(struct launch_pair *pair, const char *prefix,
                                   const struct param *a, const struct param *b)
{
    const struct stretch bytes = {{a->offset, b->offset}, a->size};
    OWNED(free) char *name = NULL;
    TRY(string_format(&name, "%sparam:%" PRIu32 "%s%s", prefix, a->ordinal, a->name ? " " : "",
                      a->name ?: ""));
    if (a->size != b->size)
        return a->value && b->value ? compare_values(pair->comparison, name, a, b, NOISE_NONE)
                                    : NULL;
    if (!is_spelled_out(a) || !is_spelled_out(b))
        return compare_words(pair, name, bytes);
    enum noise noise = NOISE_RELOCATION;
    bool differs = false;
    for (size_t at = 0; noise && at < bytes.size; at += WORD) {
        if (word_differs(pair, word_of(bytes, at))) {
            differs = true;
            TRY(classify_word(pair, word_of(bytes, at), &noise));
        }
    }
    return differs ? compare_values(pair->comparison, name, a, b, noise) : NULL;
}

static struct error *compare_blocks(struct launch_pair *pair, const char *prefix)
{
    const size_t size = pair->params[A].block.size;
    /* A sleeping parent grid has no parameters in any dump, so that is not reported. */
    if (size != pair->params[B].block.size || (!size && !*prefix))
        return comparison_skip(pair->comparison, ASPECT_PARAMS,
                               "a dump lacks a kernel's parameters, or their layout");
    OWNED(free) char *name = NULL;
    TRY(string_format(&name, "%sparameter block", prefix));
    return compare_words(pair, name, (struct stretch){.size = size});
}

static bool has_layout(const struct params *params)
{
    VECTOR_EACH (param, &params->list)
        if (!param->value && !param->removed)
            return false;
    return params->known;
}

static struct error *compare_arguments(struct comparison *comparison, const char *prefix,
                                       const struct place places[SIDES])
{
    SCOPED(launch_pair_release) struct launch_pair pair = {comparison, places};
    const struct params *a = &pair.params[A], *b = &pair.params[B];
    for (size_t side = A; side < SIDES; side++)
        TRY(params_read(comparison->sides[side].program, &places[side], &pair.params[side]));
    if ((a->removed.size || b->removed.size) && !comparison->totals->skipped[ASPECT_PARAMS])
        TRY(comparison_skip(comparison, ASPECT_PARAMS, "the bytes that cudcore-strip removed"));
    if (!has_layout(a) || !has_layout(b))
        return compare_blocks(&pair, prefix);
    buffer_printf(&comparison->texts[A], "%zu", a->list.count);
    buffer_printf(&comparison->texts[B], "%zu", b->list.count);
    TRY(compare_texts(comparison, ASPECT_PARAMS, NOISE_NONE, "count"));
    for (size_t i = 0; i < a->list.count && i < b->list.count; i++)
        TRY(compare_param(&pair, prefix, &a->list.items[i], &b->list.items[i]));
    return NULL;
}

struct error *compare_params(struct comparison *comparison)
{
    return compare_paired_launches(comparison, ASPECT_PARAMS, compare_arguments);
}
