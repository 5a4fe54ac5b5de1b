#include "pack/write/edits.h"

#include "pack/write/history.h"
#include "pack/write/modules.h"

/* A run of equal bytes between two edits that is shorter than this is cheaper as a literal. */
#define SHORTEST_COPY 4
#define EDIT_COST 2

/* Code shrinks to about a sixteenth on its own, and edits to about a half. */
#define EDITS_SHARE 8

/* Goes through a piece from its start, and through the frames that hold its base. */
struct walk {
    const struct row_run *run;
    uint32_t done, done_of_run;
    struct module_position at;
};

static struct walk walk_start(const struct job *job, const struct code_piece *code,
                              struct module_position base)
{
    return (struct walk){job->runs.items + code->first_run, .at = base};
}

/* Returns a copy operation for the next bytes, up to `end`, that are contiguous in the base. */
static struct op walk_step(struct walk *walk, uint32_t end)
{
    uint32_t size = end - walk->done;
    struct frame_position *from = &walk->at.rest;
    if (walk->at.split) {
        size = (uint32_t)min_u64(size, walk->run->size - walk->done_of_run);
        from = walk->run->sort == SORT_CODE ? &walk->at.code : from;
        walk->done_of_run = (walk->done_of_run + size) % walk->run->size;
        walk->run += !walk->done_of_run;
    }
    walk->done += size;
    from->offset += size;
    return (struct op){OP_COPY, from->frame, from->offset - size, .size = size};
}

static struct error *load_archived(const struct catalog *catalog, struct cache *cache,
                                   const struct code_piece *code, struct job *job)
{
    TRY(buffer_renew(&job->spare, code->piece.size));
    for (struct walk walk = walk_start(job, code, code->archived); walk.done < code->piece.size;) {
        SCOPED(lease_release) struct lease lease = {0};
        uint8_t *to = job->spare.data + walk.done;
        const struct op copy = walk_step(&walk, code->piece.size);
        TRY(cache_lease(cache, &catalog->entries.items[copy.frame].frame, 1, &lease));
        memcpy(to, lease.bytes.data + copy.offset, copy.size);
    }
    return NULL;
}

struct comparison {
    const uint8_t *bytes, *base;
    uint32_t size;
    bool across_runs;
    uint32_t misalignment; /* of the piece's start, from the cubin's words */
};

/*
 * Between runs of a program, a module's addresses all shift by a few distinct amounts, so as
 * addends they compress to almost nothing. The addend is 0 if either word is zero, which is no
 * address, or if only one byte changed, which is shorter as a literal.
 */
static struct edit moved_address(const struct comparison *pair, uint32_t done, uint32_t at)
{
    const uint32_t within = (at + pair->misalignment) % OP_WORD_SIZE, start = at - within;
    if (!pair->across_runs || at - done < within || pair->size - start < OP_WORD_SIZE)
        return (struct edit){0};
    const uint32_t word = load_u32(pair->bytes + start), old = load_u32(pair->base + start);
    const bool one_byte = (word ^ old) >> 8 * within <= UINT8_MAX;
    return (struct edit){start, OP_WORD_SIZE, word && old && !one_byte ? word - old : 0};
}

/* The first edit at or after `done`. It is empty if there is none. */
static struct edit next_edit(const struct comparison *pair, uint32_t done)
{
    const uint32_t at = done + (uint32_t)bytes_common_prefix(pair->bytes + done, pair->base + done,
                                                             pair->size - done);
    if (at == pair->size)
        return (struct edit){0};
    const struct edit address = moved_address(pair, done, at);
    if (address.addend)
        return address;
    uint32_t end = at + 1;
    for (uint32_t next = end; next < min_u64(pair->size, end + SHORTEST_COPY); next++)
        end = pair->bytes[next] != pair->base[next] ? next + 1 : end;
    return (struct edit){at, end - at};
}

/* The base is in `job->spare`. */
static struct error *compare(struct job *job, struct code_piece *code)
{
    const uint64_t start = job->extent.offset + code->piece.offset - code->cubin.offset;
    const struct comparison pair = {job->bytes.data + code->piece.offset, job->spare.data,
                                    code->piece.size, code->base == BASE_ARCHIVED,
                                    start % OP_WORD_SIZE};
    const size_t before = job->edits.count;
    size_t cost = 0;
    for (struct edit edit = next_edit(&pair, 0); edit.size;
         edit = next_edit(&pair, edit.offset + edit.size)) {
        cost += (edit.addend ? 0 : edit.size) + EDIT_COST;
        if (cost <= pair.size / EDITS_SHARE) {
            TRY(VECTOR_PUSH(&job->edits, edit));
            continue;
        }
        /* Later pieces count on a twin being stored, so that cannot be given up. */
        if (code->base == BASE_TWIN)
            return VECTOR_PUSH(&job->edits, (struct edit){edit.offset, pair.size - edit.offset});
        code->base = BASE_NONE;
        job->edits.count = before;
        break;
    }
    return NULL;
}

static struct error *compare_archived(const struct catalog *catalog, struct cache *cache,
                                      struct job *job, struct code_piece *code)
{
    /* A base that will not decode costs only size: the piece is stored whole. */
    OWNED(error_free) struct error *error = load_archived(catalog, cache, code, job);
    if (error) {
        code->base = BASE_NONE;
        return buffer_check(&job->spare);
    }
    TRY(compare(job, code));
    if (code->base != BASE_NONE || !code->archived.split)
        return NULL;
    /* The module was probably rebuilt, so its old code is the best history for the new code. */
    return history_add(&job->frames[FRAME_CODE].history, catalog, code->archived.code,
                       code->code_size);
}

struct error *edits_find(const struct catalog *catalog, struct cache *cache, struct source *dump,
                         struct job *job)
{
    VECTOR_EACH (code, &job->code) {
        const bool is_own_base = code->base_offset == job->extent.offset + code->piece.offset;
        if (code->base == BASE_ARCHIVED)
            TRY(compare_archived(catalog, cache, job, code));
        else if (code->base != BASE_NONE && !is_own_base)
            TRY(source_load(dump, code->base_offset, code->piece.size, &job->spare)
                    ?: compare(job, code));
        code->edits_end = job->edits.count;
    }
    return NULL;
}

void stored_modules_release(struct stored_modules *stored)
{
    map_release(&stored->indexes);
    free(stored->positions.items);
}

static bool is_worth_splitting(const struct job *job)
{
    uint64_t size = 0, code_size = 0;
    VECTOR_EACH (code, &job->code) {
        size += code_piece_is_stored(code) ? code->piece.size : 0;
        code_size += code_piece_is_stored(code) ? code->code_size : 0;
    }
    return code_size && (size >= CUBIN_LEAST_SPLIT || job->frames[FRAME_CODE].history.bases.count);
}

static struct error *store_piece(struct job *job, const struct code_piece *code,
                                 struct module_position *at)
{
    *at = (struct module_position){.split = job->split};
    if (!job->split)
        return job_frame_keep(&job->frames[FRAME_MAIN],
                              (struct piece){code->piece.key, .size = code->piece.size}, &at->rest);
    const struct piece rest = {modules_half_key(code, FRAME_MAIN),
                               .size = code->piece.size - code->code_size};
    const struct piece apart = {modules_half_key(code, FRAME_CODE), .size = code->code_size,
                                .hint = code->piece.hint};
    return job_frame_keep(&job->frames[FRAME_MAIN], rest, &at->rest)
               ?: job_frame_keep(&job->frames[FRAME_CODE], apart, &at->code);
}

static struct error *locate_base(struct stored_modules *stored, struct job *job,
                                 const struct code_piece *code, struct module_position *base)
{
    size_t index;
    *base = code->archived;
    if (code->base == BASE_IN_DUMP && map_get(&stored->indexes, code->runs_key, &index))
        *base = stored->positions.items[index];
    if (code_piece_is_stored(code))
        TRY(store_piece(job, code, base));
    if (code->first)
        TRY(map_put(&stored->indexes, code->runs_key, stored->positions.count)
                ?: VECTOR_PUSH(&stored->positions, *base));
    return NULL;
}

static struct error *copy_up_to(struct job *job, struct walk *walk, uint32_t end)
{
    while (walk->done < end)
        TRY(job_add_op(job, walk_step(walk, end)));
    return NULL;
}

/* A word that lies across two runs is a literal after all. */
static struct error *place_edit(struct job *job, const struct code_piece *code, struct walk *walk,
                                struct edit edit)
{
    TRY(copy_up_to(job, walk, edit.offset));
    while (walk->done < edit.offset + edit.size) {
        const uint32_t offset = code->piece.offset + walk->done;
        struct op op = walk_step(walk, edit.offset + edit.size);
        op.addend = op.size == edit.size ? edit.addend : 0;
        TRY(job_add_op(
            job, op.addend ? op : (struct op){OP_LITERAL, .offset = offset, .size = op.size}));
    }
    return NULL;
}

struct error *edits_place(struct stored_modules *stored, struct job *job)
{
    size_t edit = 0;
    job->split = is_worth_splitting(job);
    VECTOR_EACH (code, &job->code) {
        struct module_position base;
        TRY(locate_base(stored, job, code, &base));
        struct walk walk = walk_start(job, code, base);
        for (; edit < code->edits_end; edit++)
            TRY(place_edit(job, code, &walk, job->edits.items[edit]));
        TRY(copy_up_to(job, &walk, code->piece.size));
    }
    return NULL;
}
