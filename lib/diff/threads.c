/*
 * Compares blocks and threads by their indexes. All of this is noise: where a thread ran and how
 * far it got varies between runs, and its registers, shared and local memory hold stale data.
 */
#include "diff/comparison.h"

#include "dump/metadata.h"

/* The state of a thread or a block. For a block, only `key`, `sm` and `memory` say anything. */
struct thread_state {
    uint64_t key;
    const struct location *location;
    uint32_t registers, memory; /* hashes */
    uint16_t sm, warp;
    bool matched;
};

struct thread_walk {
    struct comparison *comparison;
    size_t side;
    enum kind table; /* blocks or lanes */
    bool with_memory, with_registers;
    VECTOR(struct thread_state) of_a; /* sorted by key */
};

static uint64_t key_of(const struct place *place)
{
    uint32_t key[6] = {0};
    row_triple(&place->block, BLOCK_INDEX, key);
    row_triple(&place->lane, LANE_THREAD, key + 3);
    return hash64(key, sizeof key);
}

static struct error *hash_child(const struct row *row, enum kind kind, uint32_t *folded)
{
    struct section section;
    struct hash128 hash;
    TRY(row_child(row->dump, row, kind, &section));
    TRY(source_hash(row->dump->cache, section.bytes, &hash));
    *folded = (uint32_t)hash128_chain_number(hash, *folded).low;
    return NULL;
}

static struct error *read_state(const struct thread_walk *walk, const struct place *place,
                                struct thread_state *state)
{
    *state = (struct thread_state){
        .key = key_of(place),
        .sm = (uint16_t)row_get(&place->sm, SM_ID),
        .warp = (uint16_t)row_get(&place->warp, WARP_ID),
    };
    if (walk->table == KIND_BLOCKS)
        return walk->with_memory ? hash_child(&place->block, KIND_SHARED, &state->memory) : NULL;
    if (walk->with_memory)
        TRY(hash_child(&place->lane, KIND_LOCAL, &state->memory));
    if (walk->with_registers)
        TRY(hash_child(&place->lane, KIND_REGISTERS, &state->registers)
                ?: hash_child(&place->lane, KIND_PREDICATES, &state->registers));
    return program_locate(walk->comparison->sides[walk->side].program, place,
                          row_get(&place->lane, LANE_PC), &state->location);
}

static void where_to_text(struct buffer *out, const struct thread_state *state)
{
    buffer_printf(out, "SM %u", state->sm);
    if (state->location) {
        buffer_printf(out, " warp %u at ", state->warp);
        location_to_text(out, state->location);
    }
}

static void contents_to_text(struct buffer *out, const struct thread_walk *walk,
                             const struct thread_state *state)
{
    if (state->location)
        buffer_printf(out, "registers #%08" PRIx32 "%s", state->registers,
                      walk->with_memory ? " " : "");
    if (walk->with_memory)
        buffer_printf(out, "%s #%08" PRIx32, state->location ? "local" : "shared", state->memory);
}

static const char *name_place(struct buffer *name, const struct place *place)
{
    uint32_t index[3] = {0};
    row_triple(&place->block, BLOCK_INDEX, index);
    name->size = 0;
    buffer_printf(name, "block %s", format_triple(index).text);
    if (row_triple(&place->lane, LANE_THREAD, index))
        buffer_printf(name, " thread %s", format_triple(index).text);
    return buffer_string(name);
}

/* One of the states may be NULL. */
static struct error *compare_states(struct thread_walk *walk, const struct place *place,
                                    const struct thread_state *a, const struct thread_state *b)
{
    struct comparison *comparison = walk->comparison;
    const char *name = comparison->request->all ? name_place(&comparison->item, place) : "";
    if (a)
        where_to_text(&comparison->texts[A], a);
    if (b)
        where_to_text(&comparison->texts[B], b);
    TRY(compare_texts(comparison, ASPECT_THREADS, NOISE_SCHEDULING, name));
    if (!a || !b || (a->registers == b->registers && a->memory == b->memory))
        return NULL;
    contents_to_text(&comparison->texts[A], walk, a);
    contents_to_text(&comparison->texts[B], walk, b);
    return compare_texts(comparison, ASPECT_THREADS, NOISE_SCRATCH, name);
}

static struct thread_state *find_in_a(const struct thread_walk *walk, uint64_t key)
{
    const size_t rank = VECTOR_RANK(&walk->of_a, key, key);
    return rank && walk->of_a.items[rank - 1].key == key ? &walk->of_a.items[rank - 1] : NULL;
}

static bool in_crashed_grid(const struct thread_walk *walk, const struct place *place)
{
    const struct place *crashed = &walk->comparison->sides[walk->side].place;
    return place->device.number == crashed->device.number &&
           row_get(&place->block, BLOCK_GRID) == row_get(&crashed->grid, GRID_ID);
}

static struct error *record_a(void *context, struct place *place)
{
    struct thread_walk *walk = context;
    struct thread_state state;
    if (!in_crashed_grid(walk, place))
        return NULL;
    TRY(read_state(walk, place, &state));
    return VECTOR_PUSH(&walk->of_a, state);
}

static struct error *match_b(void *context, struct place *place)
{
    struct thread_walk *walk = context;
    struct thread_state b;
    if (!in_crashed_grid(walk, place))
        return NULL;
    TRY(read_state(walk, place, &b));
    struct thread_state *a = find_in_a(walk, b.key);
    if (a)
        a->matched = true;
    return compare_states(walk, place, a, &b);
}

static struct error *report_unmatched_a(void *context, struct place *place)
{
    struct thread_walk *walk = context;
    const struct thread_state *a =
        in_crashed_grid(walk, place) ? find_in_a(walk, key_of(place)) : NULL;
    return a && !a->matched ? compare_states(walk, place, a, NULL) : NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return compare_u64(((const struct thread_state *)a)->key,
                       ((const struct thread_state *)b)->key);
}

static struct error *walk_side(struct thread_walk *walk, size_t side, place_visitor *visit)
{
    walk->side = side;
    return dump_walk(walk->comparison->sides[side].dump, walk->table, visit, walk);
}

static struct error *compare_all(struct comparison *comparison, enum kind table, uint32_t memory)
{
    const uint32_t omitted = comparison->sides[A].omitted | comparison->sides[B].omitted;
    struct thread_walk walk = {
        .comparison = comparison,
        .table = table,
        .with_memory = !(omitted & memory),
        .with_registers = !(omitted & OMIT_REGISTERS),
    };
    struct error *error = walk_side(&walk, A, record_a);
    VECTOR_SORT(&walk.of_a, compare_keys);
    error = error ?: walk_side(&walk, B, match_b) ?: walk_side(&walk, A, report_unmatched_a);
    free(walk.of_a.items);
    return error;
}

struct error *compare_threads(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    if (!row_exists(&sides[A].place.grid) || !row_exists(&sides[B].place.grid) ||
        strcmp(sides[A].report->kernel ?: "", sides[B].report->kernel ?: "") != 0)
        return NULL;
    TRY(compare_all(comparison, KIND_BLOCKS, OMIT_SHARED));
    return compare_all(comparison, KIND_LANES, OMIT_LOCAL);
}
