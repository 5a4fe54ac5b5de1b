/* Joins neighbouring elements that changed into runs. */
#include "diff/chunk.h"

#include <math.h>

struct error *run_close(struct comparison *comparison, struct diff_region *region,
                        struct diff_run *run)
{
    const struct side *side = &comparison->sides[A];
    if (!run->count)
        return NULL;
    TRY(program_variable_at(side->program, run->address_a, &run->variable));
    run->region = region->a;
    run->pairing_guessed = region->pairing_guessed;
    run->param = NULL;
    if (run->variable)
        run->offset = run->address_a - run->variable->address;
    else
        run->param =
            param_leading_to(&side->report->params, region->a, run->address_a, &run->offset);
    region->runs += !run->noise;
    struct error *error = COMPARISON_NOTIFY(comparison, run, run);
    run->count = 0;
    return error;
}

struct run_list {
    struct comparison *comparison;
    const struct chunk_pair *pair;
    struct diff_region *region;
    struct diff_run *run;
};

/* `at` counts from the start of the chunk. */
static struct error *add_element(const struct run_list *list, enum noise noise,
                                 const struct element_type *type, size_t at)
{
    const struct chunk_pair *pair = list->pair;
    struct diff_run *run = list->run;
    const uint64_t address = list->region->a->address + pair->offset + at;
    if (run->noise != noise || run->type != type ||
        run->address_a + run->count * type->size != address)
        TRY(run_close(list->comparison, list->region, run));
    if (!run->count) {
        run->noise = noise;
        run->type = type;
        run->address_a = address;
        run->address_b = list->region->b->address + pair->offset + at;
    }
    if (run->count < DIFF_VALUES_KEPT) {
        run->a[run->count] = load_uint(pair->data[A] + at, type->size);
        run->b[run->count] = load_uint(pair->data[B] + at, type->size);
    }
    run->count++;
    return NULL;
}

static struct error *report_if_not_finite(const struct run_list *list,
                                          const struct element_type *type, size_t at)
{
    const struct chunk_pair *pair = list->pair;
    const uint64_t a = load_uint(pair->data[A] + at, type->size),
                   b = load_uint(pair->data[B] + at, type->size);
    const int class = fpclassify(element_value(type, b));
    if ((class != FP_NAN && class != FP_INFINITE) || class == fpclassify(element_value(type, a)))
        return NULL;
    const struct diff_run element = {.type = type,
                                     .region = list->region->a,
                                     .address_a = list->region->a->address + pair->offset + at,
                                     .count = 1,
                                     .a = {a},
                                     .b = {b}};
    return COMPARISON_NOTIFY(list->comparison, not_finite, &element);
}

static struct error *add_word(const struct run_list *list, const struct block_result *block,
                              size_t start)
{
    const struct chunk_pair *pair = list->pair;
    const struct diff_request *request = list->comparison->request;
    const enum noise noise = block->may_hold_noise ? pair->noise[start / WORD_SIZE] : NOISE_NONE;
    if (noise)
        return request->all ? add_element(list, noise, &element_x64, start) : NULL;
    const struct tolerance tolerance = block->sure ? request->tolerance : (struct tolerance){0};
    const struct element_type *type = block->type;
    for (size_t at = start; at < min_u64(start + WORD_SIZE, pair->size); at += type->size) {
        if (pair->size - at < type->size)
            type = &element_x8;
        if (!element_changed(type, tolerance, load_uint(pair->data[A] + at, type->size),
                             load_uint(pair->data[B] + at, type->size)))
            continue;
        TRY(add_element(list, NOISE_NONE, type, at));
        if (request->listener.not_finite && block->sure && type->class == ELEMENT_REAL)
            TRY(report_if_not_finite(list, type, at));
    }
    return NULL;
}

struct error *chunk_list_runs(struct comparison *comparison, const struct chunk_pair *pair,
                              struct diff_region *region, struct diff_run *run)
{
    const struct run_list list = {comparison, pair, region, run};
    for (size_t i = 0; i < chunk_block_count(pair); i++) {
        const struct block_result *block = &pair->blocks[i];
        if (!block->changed && !block->may_hold_noise)
            continue;
        for (size_t at = i * BLOCK_SIZE; at < (i + 1) * BLOCK_SIZE; at += WORD_SIZE)
            if (load_u64(pair->data[A] + at) != load_u64(pair->data[B] + at))
                TRY(add_word(&list, block, at));
    }
    return NULL;
}
