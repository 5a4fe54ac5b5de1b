#include "pack/write/modules.h"

#include "code/identity.h"
#include "pack/write/hints.h"
#include "pack/write/history.h"

#define MOST_REMEMBERED (1U << 16)

void modules_release(struct modules *modules)
{
    map_release(&modules->firsts);
    free(modules->loaded.items);
}

struct hash128 modules_half_key(const struct code_piece *code, size_t frame)
{
    return hash128_chain_number(code->runs_key, frame);
}

/* Clears `*found` unless the archive has such a piece, or it is empty. */
static struct error *find_piece(struct modules *modules, struct hash128 key, uint32_t size,
                                struct frame_position *position, bool *found)
{
    if (!size || !*found)
        return NULL;
    const struct catalog_hits hits = catalog_find(modules->catalog, CATEGORY_CODE, key.low);
    for (size_t i = 0; i < hits.count; i++) {
        TRY(catalog_pieces(modules->catalog, hits.frames[i], &modules->loaded));
        VECTOR_EACH (old, &modules->loaded) {
            if (hash128_equal(old->key, key) && old->size == size) {
                *position = (struct frame_position){hits.frames[i], old->offset};
                return NULL;
            }
        }
    }
    *found = false;
    return NULL;
}

static struct error *find_archived(struct modules *modules, struct code_piece *code)
{
    struct module_position *at = &code->archived;
    const uint32_t size = code->piece.size;
    at->split = true;
    TRY(find_piece(modules, modules_half_key(code, FRAME_MAIN), size - code->code_size, &at->rest,
                   &at->split));
    TRY(find_piece(modules, modules_half_key(code, FRAME_CODE), code->code_size, &at->code,
                   &at->split));
    bool whole = !at->split;
    TRY(find_piece(modules, code->piece.key, size, &at->rest, &whole));
    code->base = at->split || whole ? BASE_ARCHIVED : BASE_NONE;
    return NULL;
}

/*
 * An archive keeps the relocated copy, which the driver writes second. Each later run's addresses
 * then differ from the stored ones by only a few amounts.
 */
static struct error *start_cubin(struct modules *modules, struct source *dump,
                                 const struct code_piece *code)
{
    const struct extent next = {extent_end(code->cubin), code->cubin.size};
    struct hash128 next_identity = {0};
    TRY(cubin_identity(dump, code->cubin, &modules->identity));
    if (!modules->catalog->store)
        return NULL;
    TRY(hint_of_cubin(dump, code->cubin, &modules->hint));
    if (code->unrelocated && modules->hint && range_fits(next.offset, next.size, dump->size))
        TRY(cubin_identity(dump, next, &next_identity));
    modules->twin_follows = hash128_equal(next_identity, modules->identity);
    return NULL;
}

static struct error *find_runs(struct source *dump, struct job *job, struct extent slice,
                               struct code_piece *code)
{
    code->first_run = job->runs.count;
    TRY(cubin_runs(dump, code->cubin, slice, &job->runs));
    code->runs_end = job->runs.count;
    code->runs_key = code->piece.key;
    for (size_t i = code->first_run; i < code->runs_end; i++) {
        const struct row_run run = job->runs.items[i];
        code->runs_key = hash128_chain_number(code->runs_key, (uint64_t)run.sort << 32 | run.size);
        code->code_size += run.sort == SORT_CODE ? run.size : 0;
    }
    return NULL;
}

static struct error *recognise(struct modules *modules, struct source *dump, struct job *job,
                               struct code_piece *code)
{
    const uint64_t offset = job->extent.offset + code->piece.offset;
    if (offset == code->cubin.offset)
        TRY(start_cubin(modules, dump, code));
    code->piece.key = hash128_chain_number(modules->identity, offset - code->cubin.offset);
    code->piece.hint = modules->hint;
    TRY(find_runs(dump, job, (struct extent){offset, code->piece.size}, code));
    size_t first;
    if (map_get(&modules->firsts, code->runs_key, &first)) {
        code->base = BASE_IN_DUMP;
        code->base_offset = first;
        return NULL;
    }
    TRY(find_archived(modules, code));
    if (code->base != BASE_NONE)
        return NULL;
    TRY(history_add_siblings(&job->frames[FRAME_CODE].history, modules->catalog, code));
    if (modules->firsts.count == MOST_REMEMBERED)
        return NULL;
    code->first = true;
    code->base = modules->twin_follows ? BASE_TWIN : BASE_NONE;
    code->base_offset = offset + (modules->twin_follows ? code->cubin.size : 0);
    return map_put(&modules->firsts, code->runs_key, code->base_offset);
}

struct error *modules_recognise(struct modules *modules, struct source *dump, struct job *job)
{
    VECTOR_EACH (code, &job->code)
        TRY(recognise(modules, dump, job, code));
    return NULL;
}
