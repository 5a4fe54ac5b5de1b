#include "analysis/hang/waits.h"

#include "analysis/hang/barrier_arrivals.h"
#include "analysis/hang/flag_words.h"
#include "analysis/hang/lane_wait.h"

struct walk {
    block_waits_visitor *visit;
    void *context;
    struct grid_index grids;
    struct wait_reader reader;
    struct block_waits block;
    struct warp_teams teams; /* of the warp that is being read */
    uint32_t block_dim[3];   /* zeros if unknown */
    struct map answers;      /* of barrier_arrivals_count */
    stack frames;
};

uint32_t thread_set_count(const struct thread_set *set)
{
    uint32_t count = 0;
    for (size_t warp = 0; warp < BLOCK_WARPS; warp++)
        count += (uint32_t)__builtin_popcount(set->lanes[warp]);
    return count;
}

uint32_t thread_set_warps(const struct thread_set *set)
{
    uint32_t warps = 0;
    for (size_t warp = 0; warp < BLOCK_WARPS; warp++)
        warps |= (uint32_t)(set->lanes[warp] != 0) << warp;
    return warps;
}

static void forget_waits(struct block_waits *block)
{
    VECTOR_EACH (wait, &block->waits)
        free(wait->frames.items);
    block->waits.count = 0;
}

static void walk_release(struct walk *walk)
{
    forget_waits(&walk->block);
    free(walk->block.waits.items);
    free(walk->frames.items);
    wait_reader_release(&walk->reader);
    map_release(&walk->answers);
    grid_index_release(&walk->grids);
}

/*
 * The key uses source lines, which survive a rebuild and merge the compiler's copies of a loop. It
 * leaves out file names, because each host may have built in its own folder.
 */
static uint64_t wait_key(const char *kernel, const struct lane_wait *found, const stack *frames)
{
    const struct wait_cause *cause = &found->polling.cause;
    const uint32_t barrier = cause->kind == WAIT_BARRIER ? cause->barrier.number : 0;
    struct hash128 key = hash128_chain_text(map_key(cause->kind, barrier), kernel);
    bool in_loop = cause->kind == WAIT_RUNNING;
    VECTOR_EACH (frame, frames) {
        const struct source_frame *source = &frame->source;
        const uint64_t offset = source->function ? frame->offset : 0;
        if (in_loop && source->inlined)
            continue;
        key = hash128_chain_text(key, source->function);
        key = hash128_chain_number(key, in_loop ? found->loop : source->line ?: offset);
        in_loop = false;
    }
    return key.low;
}

/* Makes the reader's lane the first thread of `wait`. */
static struct error *describe(struct walk *walk, struct lane_wait *found, struct wait *wait)
{
    const struct thread_view *view = &walk->reader.context.view;
    struct wait_cause *cause = &found->polling.cause;
    if (cause->space)
        TRY(polling_explain(&walk->reader.start, &found->polling));
    wait->cause = *cause;
    wait->location = flag_location(view, cause);
    wait->warp = view->place.warp;
    wait->pc = row_get(&view->place.lane, LANE_PC);
    row_triple(&view->place.lane, LANE_THREAD, wait->thread);
    free(wait->frames.items);
    wait->frames = walk->frames;
    walk->frames = (stack){0};
    return NULL;
}

/* Without memory, a flag's value is only in registers, and the first thread may have lost it. */
static struct error *complete_value(struct walk *walk, struct lane_wait *found, struct wait *wait)
{
    const struct wait_cause *cause = &found->polling.cause;
    struct flag_state *flag = &wait->cause.flag;
    if (cause->kind != WAIT_SPIN || flag->value.text[0] || flag->word_count ||
        cause->address != wait->cause.address)
        return NULL;
    TRY(polling_explain(&walk->reader.start, &found->polling));
    flag->value = cause->flag.value;
    flag->bits = cause->flag.bits;
    flag->word_count = cause->flag.word_count;
    memcpy(flag->words, cause->flag.words, sizeof flag->words);
    return NULL;
}

/* Warps at one place may wait on different mbarriers, each with a state of its own. */
static struct wait *find_wait(struct block_waits *block, uint64_t key,
                              const struct wait_cause *cause)
{
    VECTOR_EACH (wait, &block->waits)
        if (wait->key == key &&
            (cause->kind != WAIT_MBARRIER || wait->cause.address == cause->address))
            return wait;
    return NULL;
}

static uint32_t warp_number(const struct walk *walk, const struct place *place,
                            const uint32_t thread[3])
{
    const uint32_t *dim = walk->block_dim;
    const uint32_t index = thread[0] + dim[0] * (thread[1] + dim[1] * thread[2]);
    return (walk->block.size ? index / WARP_LANES : place->warp.number) % BLOCK_WARPS;
}

/* Lanes that vote leave a loop together, so try each lane until one is found that still polls. */
static struct error *read_team(struct walk *walk, struct place *place, const struct table *lanes,
                               const struct team *team, struct lane_wait *found)
{
    struct polling *polling = &found->polling;
    uint32_t rows = team->rows;
    do {
        TRY(table_read(lanes, (uint32_t)__builtin_ctz(rows), &place->lane));
        TRY(lane_wait_read(&walk->reader, place, &walk->teams, team, found));
        rows &= rows - 1;
        if (polling->voted && polling->cause.kind == WAIT_SPIN && polling->words_in_registers)
            TRY(polling_explain(&walk->reader.start, polling));
    } while (rows && polling->voted && (polling->cause.kind == WAIT_RUNNING || polling->has_come));
    return stack_read_from(walk->reader.context.program, place, &found->position, &walk->frames);
}

static struct error *add_team(struct walk *walk, struct place *place, const struct table *lanes,
                              const struct team *team)
{
    struct block_waits *block = &walk->block;
    struct lane_wait found;
    uint32_t thread[3] = {0};
    TRY(read_team(walk, place, lanes, team, &found));
    row_triple(&place->lane, LANE_THREAD, thread);
    const uint64_t key = wait_key(block->kernel, &found, &walk->frames);
    struct wait *wait = find_wait(block, key, &found.polling.cause);
    const bool first = !wait || triple_compare(thread, wait->thread) < 0;
    if (!wait) {
        if (block->waits.count == (size_t)BLOCK_WARPS * WARP_LANES)
            return error_new(ERROR_LIMIT, "a block has more threads than a GPU allows");
        TRY(VECTOR_PUSH(&block->waits, (struct wait){key}));
        wait = &block->waits.items[block->waits.count - 1];
    }
    const uint32_t warp = warp_number(walk, place, thread);
    wait->threads.lanes[warp] |= team->lanes;
    wait->missing.lanes[warp] |= found.partners;
    block->is_dependent |= found.polling.cause.kind == WAIT_GRID_DEPENDENCY;
    block->may_spin |= found.polling.is_unproved;
    return first ? describe(walk, &found, wait) : complete_value(walk, &found, wait);
}

static struct error *hash_calls(const struct place *place, struct hash128 *hash)
{
    *hash = map_key(row_get(&place->lane, LANE_PC), lane_has_stopped(place));
    struct table calls = {0};
    if (row_get(&place->lane, LANE_CALL_DEPTH))
        TRY(table_open(place->lane.dump, &place->lane, KIND_BACKTRACE, &calls));
    for (uint32_t level = 0; level < min_u64(calls.rows, LIMIT_CALL_DEPTH); level++) {
        struct row call;
        TRY(table_read(&calls, level, &call));
        *hash = hash128_chain_number(*hash, row_get(&call, CALL_RETURN_ADDRESS));
    }
    return NULL;
}

static struct error *add_warp(void *context, struct place *place)
{
    struct walk *walk = context;
    struct warp_teams *teams = &walk->teams;
    struct table lanes;
    teams->count = 0;
    TRY(table_open(place->warp.dump, &place->warp, KIND_LANES, &lanes));
    for (uint32_t number = 0; number < min_u64(lanes.rows, WARP_LANES); number++) {
        struct hash128 calls;
        TRY(table_read(&lanes, number, &place->lane) ?: hash_calls(place, &calls));
        size_t index = 0;
        while (index < teams->count && !hash128_equal(teams->items[index].calls, calls))
            index++;
        if (index == teams->count)
            teams->items[teams->count++] = (struct team){calls, row_get(&place->lane, LANE_PC),
                                                         row_get(&place->lane, LANE_CALL_DEPTH)};
        teams->items[index].rows |= UINT32_C(1) << number;
        teams->items[index].lanes |= UINT32_C(1) << row_get(&place->lane, LANE_ID) % WARP_LANES;
    }
    VECTOR_EACH (team, teams)
        TRY(add_team(walk, place, &lanes, team));
    return NULL;
}

static int compare_first_threads(const void *a, const void *b)
{
    return triple_compare(((const struct wait *)a)->thread, ((const struct wait *)b)->thread);
}

static struct error *visit_block(void *context, struct place *place)
{
    struct walk *walk = context;
    struct block_waits *block = &walk->block;
    const struct location *entry;
    uint32_t *dim = memset(walk->block_dim, 0, sizeof walk->block_dim);
    TRY(grid_index_resolve(&walk->grids, place));
    TRY(program_locate_kernel(walk->reader.context.program, place, &entry));
    row_triple(&place->grid, GRID_BLOCK_DIM, dim);
    const uint64_t size = (uint64_t)dim[0] * dim[1] * dim[2];
    forget_waits(block);
    block->place = place;
    block->is_dependent = block->may_spin = false;
    block->kernel = location_real_frame(entry)->function;
    block->size = size <= (uint64_t)BLOCK_WARPS * WARP_LANES ? (uint32_t)size : 0;
    TRY(place_walk(place->block.dump, place, KIND_BLOCKS, KIND_WARPS, add_warp, walk));
    VECTOR_SORT(&block->waits, compare_first_threads);
    TRY(barrier_arrivals_count(block, &walk->reader.context.code, &walk->answers));
    return block->waits.count ? walk->visit(walk->context, block) : NULL;
}

struct error *waits_walk(struct program *program, block_waits_visitor *visit, void *context)
{
    const struct dump *dump = program_dump(program);
    SCOPED(walk_release) struct walk walk = {visit, context, .reader.context.program = program};
    return grid_index_build(dump, &walk.grids) ?: dump_walk(dump, KIND_BLOCKS, visit_block, &walk);
}
