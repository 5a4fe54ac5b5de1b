/* Compares paired buffers element by element, each in its own type and order. */
#include "diff/relocation.h"

#include "base/pipeline.h"
#include "buffers/gather.h"

#include <math.h>

#define POINTER_SIZE 8

/* Consecutive elements of a pair. */
struct tensor_chunk {
    struct buffer_pair pair;
    struct tensor tensors[SIDES];
    uint64_t first, count;
    struct buffer data[SIDES];
    bool may_hold_pointers;
    struct changes changes;
};

struct buffer_walk {
    struct comparison *comparison;
    size_t next_pair;
    uint64_t next_element;
    struct diff_buffer result; /* of the pair that is being reported */
    struct change_map map;     /* of that pair too */
    struct diff_run run;       /* the run being built; its count is 0 if there is none */
};

static const struct element_type *type_of(const struct tensor_chunk *chunk)
{
    return chunk->tensors[A].type;
}

static uint64_t element_at(const struct tensor_chunk *chunk, size_t side, uint64_t index)
{
    const size_t size = type_of(chunk)->size;
    return load_uint(chunk->data[side].data + index * size, size);
}

static struct error *next_chunk(void *context, void *job, bool *ended)
{
    struct buffer_walk *walk = context;
    const struct comparison *comparison = walk->comparison;
    struct tensor_chunk *chunk = job;
    *ended = walk->next_pair == comparison->buffer_pairs.list.count;
    if (*ended)
        return NULL;
    chunk->pair = comparison->buffer_pairs.list.items[walk->next_pair];
    for (size_t side = A; side < SIDES; side++)
        chunk->tensors[side] =
            gpu_buffer_tensor(chunk->pair.buffers[side], comparison->request->type);
    const uint64_t left = tensor_count(&chunk->tensors[A]) - walk->next_element;
    chunk->first = walk->next_element;
    chunk->count = min_u64(left, max_u64(tensor_elements_per_chunk(&chunk->tensors[A]),
                                         tensor_elements_per_chunk(&chunk->tensors[B])));
    walk->next_element = chunk->count < left ? chunk->first + chunk->count : 0;
    walk->next_pair += chunk->count == left;
    return NULL;
}

/* Programs keep tables of pointers as 64-bit integers, or as bytes. */
static bool type_may_point(const struct element_type *type)
{
    return type->class != ELEMENT_REAL && (type->size == POINTER_SIZE || type->size == 1);
}

static void compare_chunk(const struct comparison *comparison, struct tensor_chunk *chunk)
{
    const struct element_type *type = type_of(chunk);
    chunk->changes = (struct changes){0};
    changes_add(&chunk->changes, type, comparison->request->tolerance,
                (struct elements){chunk->data[A].data, type->size},
                (struct elements){chunk->data[B].data, type->size}, chunk->count);
}

static struct error *read_chunk(void *context, void *job, unsigned worker)
{
    const struct comparison *comparison = ((const struct buffer_walk *)context)->comparison;
    struct tensor_chunk *chunk = job;
    for (size_t side = A; side < SIDES; side++) {
        TRY(buffer_resize(&chunk->data[side], chunk->count * type_of(chunk)->size));
        TRY(tensor_read(comparison->sides[side].dump, &chunk->tensors[side], chunk->first,
                        chunk->count, chunk->data[side].data));
    }
    compare_chunk(comparison, chunk);
    chunk->may_hold_pointers =
        chunk->changes.changed && type_may_point(type_of(chunk)) &&
        may_hold_pointer(chunk->data[A].data, chunk->data[A].size, relocation_range(comparison));
    return NULL;
}

/* Overwrites each relocated pointer in B's data with its value in A, and compares again. */
static struct error *undo_relocation(struct comparison *comparison, struct tensor_chunk *chunk)
{
    for (size_t at = 0; at + POINTER_SIZE <= chunk->data[A].size; at += POINTER_SIZE) {
        const uint64_t a = load_u64(chunk->data[A].data + at),
                       b = load_u64(chunk->data[B].data + at);
        bool relocated = false;
        if (a != b)
            TRY(words_relocated(comparison, a, b, &relocated));
        if (relocated)
            store_u64(chunk->data[B].data + at, a);
        comparison->totals->noise[NOISE_RELOCATION] += relocated;
    }
    compare_chunk(comparison, chunk);
    return NULL;
}

static struct error *close_run(struct buffer_walk *walk)
{
    struct error *error =
        walk->run.count ? COMPARISON_NOTIFY(walk->comparison, run, &walk->run) : NULL;
    walk->run.count = 0;
    return error;
}

/* As in a region, the elements of a run lie side by side in both dumps. */
static struct error *add_to_run(struct buffer_walk *walk, const struct tensor_chunk *chunk,
                                uint64_t index)
{
    struct diff_run *run = &walk->run;
    const uint64_t a = tensor_address_of(&chunk->tensors[A], chunk->first + index);
    const uint64_t b = tensor_address_of(&chunk->tensors[B], chunk->first + index);
    const uint64_t size = run->count * type_of(chunk)->size;
    if (run->address_a + size != a || run->address_b + size != b)
        TRY(close_run(walk));
    if (!run->count)
        *run = (struct diff_run){.type = type_of(chunk),
                                 .address_a = a,
                                 .address_b = b,
                                 .buffer = chunk->pair.buffers[A],
                                 .pairing_guessed = diff_buffer_pairing_guessed(&walk->result)};
    if (run->count < DIFF_VALUES_KEPT) {
        run->a[run->count] = element_at(chunk, A, index);
        run->b[run->count] = element_at(chunk, B, index);
    }
    run->count++;
    return NULL;
}

static struct error *list_runs(struct buffer_walk *walk, const struct tensor_chunk *chunk)
{
    for (uint64_t i = chunk->changes.first; i < chunk->count; i++)
        if (element_changed(type_of(chunk), walk->comparison->request->tolerance,
                            element_at(chunk, A, i), element_at(chunk, B, i)))
            TRY(add_to_run(walk, chunk, i));
    return NULL;
}

/*
 * Returns the index of the chunk's first new value of `class`, which is FP_NAN or FP_INFINITE. The
 * chunk must have such a value.
 */
static uint64_t first_new(const struct tensor_chunk *chunk, int class)
{
    uint64_t i = 0;
    while (fpclassify(element_value(type_of(chunk), element_at(chunk, B, i))) != class ||
           fpclassify(element_value(type_of(chunk), element_at(chunk, A, i))) == class)
        i++;
    return i;
}

/* Call this for a chunk with changes, before they are merged into `walk->result`. */
static struct error *record_changes(struct buffer_walk *walk, const struct tensor_chunk *chunk)
{
    const struct diff_request *request = walk->comparison->request;
    struct diff_buffer *result = &walk->result;
    if (!result->changes.changed) {
        result->first_a = element_at(chunk, A, chunk->changes.first);
        result->first_b = element_at(chunk, B, chunk->changes.first);
        if (request->maps)
            change_map_start(&walk->map, &chunk->tensors[A]);
    }
    if (chunk->changes.new_nans && !result->changes.new_nans)
        result->first_nan = chunk->first + first_new(chunk, FP_NAN);
    if (chunk->changes.new_infinities && !result->changes.new_infinities)
        result->first_infinity = chunk->first + first_new(chunk, FP_INFINITE);
    if (request->maps)
        change_map_add(&walk->map, type_of(chunk), request->tolerance,
                       (const uint8_t *const[]){chunk->data[A].data, chunk->data[B].data},
                       chunk->first, chunk->count);
    return request->listener.takes_runs_of_buffers ? list_runs(walk, chunk) : NULL;
}

static struct error *report_chunk(void *context, void *job, unsigned worker)
{
    struct buffer_walk *walk = context;
    struct comparison *comparison = walk->comparison;
    struct tensor_chunk *chunk = job;
    struct diff_buffer *result = &walk->result;
    if (!chunk->first)
        *result =
            (struct diff_buffer){chunk->pair.buffers[A], chunk->pair.buffers[B], type_of(chunk)};
    if (chunk->may_hold_pointers)
        TRY(undo_relocation(comparison, chunk));
    if (chunk->changes.changed)
        TRY(record_changes(walk, chunk));
    changes_merge(&result->changes, &chunk->changes);
    TRY(progress_advance(&comparison->progress, SIDES * chunk->data[A].size));
    if (result->changes.compared < tensor_count(&chunk->tensors[A]) || !result->changes.changed)
        return NULL;
    comparison->totals->differences[ASPECT_BUFFERS]++;
    TRY(close_run(walk));
    return COMPARISON_NOTIFY(comparison, buffer, result,
                             comparison->request->maps ? &walk->map : NULL);
}

static void release_chunk(void *job)
{
    struct tensor_chunk *chunk = job;
    buffer_release(&chunk->data[A]);
    buffer_release(&chunk->data[B]);
}

static struct error *report_uncompared(struct comparison *comparison)
{
    const uint64_t uncaptured = comparison->buffer_pairs.uncaptured;
    if (comparison->memory_skip_reason)
        return comparison_skip(comparison, ASPECT_BUFFERS, comparison->memory_skip_reason);
    return uncaptured ? comparison_skip(comparison, ASPECT_BUFFERS,
                                        short_printf("%" PRIu64 " buffer%s that A or B lacks",
                                                     uncaptured, plural(uncaptured))
                                            .text)
                      : NULL;
}

struct error *compare_buffers(struct comparison *comparison)
{
    const struct buffer_list *lists = comparison->request->buffers;
    if (!lists[A].path || !lists[B].path)
        return NULL;
    TRY(pipeline_run(&(struct pipeline){
        .context = &(struct buffer_walk){comparison},
        .threads = comparison->request->work->threads,
        .job_size = sizeof(struct tensor_chunk),
        .job_memory = SIDES * READER_MEMORY,
        .next = next_chunk,
        .stages = {{false, read_chunk}, {true, report_chunk}},
        .release = release_chunk,
    }));
    TRY(buffer_pairs_report_odd(comparison) ?: report_uncompared(comparison));
    const size_t count = comparison->buffer_pairs.list.count;
    if (!count && comparison->totals->skipped[ASPECT_BUFFERS] &&
        !comparison->totals->differences[ASPECT_BUFFERS])
        return NULL;
    return comparison_finish(comparison, ASPECT_BUFFERS,
                             short_printf("%zu buffer%s", count, plural(count)).text);
}
