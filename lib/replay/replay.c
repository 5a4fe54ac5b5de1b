#include "replay/replay.h"

#include "replay/run.h"
#include "replay/slice.h"
#include "state/banks.h"

/*
 * How many times a run is repeated with more loads distrusted, before it ignores all global memory.
 */
#define MOST_RETRIES 3

struct error *replay_open(struct program *program, const struct place *place, struct module *module,
                          uint64_t target, enum target_kind kind, struct replay **opened)
{
    OWNED(replay_close) struct replay *replay = NULL;
    const struct location *entry;
    TRY(ALLOC(&replay, 1));
    TRY(thread_view_open(program, place, &replay->view));
    TRY(program_locate_kernel(program, place, &entry));
    replay->kernel = entry->module == module ? entry->function : NULL;
    replay->target = target;
    replay->target_kind = kind;
    replay->most_work = LIMIT_REPLAY_WORK;
    replay->code.module = module;
    replay->code.architecture = sass_architecture(row_get(&place->device, DEVICE_SM_MAJOR),
                                                  row_get(&place->device, DEVICE_SM_MINOR));
    replay->warp.memory.view = &replay->view;
    replay->warp.constants = (struct constants){&replay->view, module, replay->kernel};
    TRY(launch_size_read(replay->view.dump, place, &replay->warp.constants.launch));
    *opened = TAKE(replay);
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    warp_release(&replay->warp);
    disassembly_release(&replay->code);
    thread_view_release(&replay->view);
    map_release(&replay->crossing_index);
    free(replay->crossings.items);
    free(replay->passes.items);
    free(replay);
}

void replay_move(struct replay *replay, const struct place *place)
{
    replay->view.place.sm = place->sm;
    replay->view.place.block = place->block;
    replay->view.place.warp = place->warp;
    replay->view.place.lane = place->lane;
    memset(&replay->check, 0, sizeof replay->check);
}

static struct error *run_from(struct replay *replay, uint64_t pc, lane_set lanes, lane_set traced)
{
    lane_set threads = 0;
    uint32_t index[3];
    EACH_LANE_IN (lane, lanes)
        threads |= warp_thread_index(&replay->warp, lane, index) ? lane_bit(lane) : 0;
    warp_reset(&replay->warp, lanes);
    check_reset(&replay->check);
    replay->warp.graph.traced = traced;
    replay->warp.uncertain = ~lanes;
    replay->passes.count = replay->absent_count = 0;
    replay->unfollowed = 0;
    return run_lanes(replay, threads ?: lanes, pc);
}

static struct error *distrust(struct replay *replay, const struct node *load, bool *changed)
{
    struct map *distrusted = &replay->warp.memory.distrusted;
    const struct hash128 key = map_key(load->instruction->address, 0);
    *changed |= !map_has(distrusted, key);
    return map_put(distrusted, key, 0);
}

static bool was_read_from_dump(const struct node *node)
{
    return node->kind == NODE_LOADED && node->space == SPACE_GLOBAL &&
           node->value.flags & VALUE_LOADED;
}

/* The registers contradict these values, so memory has changed since they were loaded. */
static struct error *distrust_contradicted(struct replay *replay, bool *changed)
{
    EACH_LANE_IN (lane, replay->check.present) {
        SCOPED(slice_release) struct slice slice = {0};
        if (replay->check.lanes[lane].matches)
            continue;
        TRY(slice_of(&replay->warp.graph, (struct value_pair){replay->check.doubted[lane]},
                     &slice));
        VECTOR_EACH (node, &slice.nodes)
            if (was_read_from_dump(*node))
                TRY(distrust(replay, *node, changed));
    }
    return NULL;
}

/*
 * If the warp later stored to an address that it had loaded, the dump no longer shows the loaded
 * value.
 */
static struct error *distrust_overwritten(struct replay *replay, bool *changed)
{
    const struct graph *graph = &replay->warp.graph;
    size_t words = replay->check.present ? 0 : SIZE_MAX;
    EACH_LANE_IN (lane, replay->check.present)
        words = max_u64(words, replay->check.lanes[lane].words_stored);
    VECTOR_EACH (node, &graph->nodes)
        if (was_read_from_dump(node) &&
            memory_was_overwritten(&replay->warp.memory, graph, node, words))
            TRY(distrust(replay, node, changed));
    return NULL;
}

static struct error *run_until_it_agrees(struct replay *replay, lane_set lanes, lane_set traced)
{
    struct memory *memory = &replay->warp.memory;
    for (unsigned retries = 0;; retries++) {
        bool changed = false;
        TRY(run_from(replay, replay->kernel->address, lanes, traced));
        const bool agrees = replay->outcome == REPLAY_AGREES;
        TRY(agrees ? distrust_overwritten(replay, &changed)
                   : distrust_contradicted(replay, &changed));
        if ((agrees && !changed) || memory->ignores_dump || !memory->chunks_read ||
            !replay->work_left)
            return NULL;
        memory->has_changed |= !agrees;
        memory->ignores_dump = !changed || retries == MOST_RETRIES;
    }
}

static bool lacks_a_value(const struct replay *replay)
{
    VECTOR_EACH (pass, &replay->passes) {
        EACH_LANE_IN (lane, pass->lanes)
            if (!value_is_known(pass->of[lane].runs) || !pair_is_known(pass->of[lane].operand))
                return true;
        for (size_t i = 0; i < MOST_COORDINATES; i++)
            if (!value_is_known(pass->extents[i]))
                return true;
    }
    return false;
}

/*
 * Parameters follow the driver's constants in bank 0. A grid that says otherwise does not belong to
 * this code.
 */
static bool params_fit_bank(const struct place *place)
{
    return !row_has(&place->grid, GRID_PARAMS_OFFSET) ||
           row_get(&place->grid, GRID_PARAMS_OFFSET) >
               bank0_layout_of(&place->device).stack_pointer;
}

/* Reads the warp's position in its launch, and the registers to check the replay against. */
static struct error *prepare(struct replay *replay, bool *usable)
{
    const struct place *place = &replay->view.place;
    replay->outcome = REPLAY_NO_LAUNCH;
    replay->work_left = replay->most_work;
    *usable = replay->kernel && params_fit_bank(place) &&
              row_triple(&place->block, BLOCK_INDEX, replay->warp.identity.block);
    return *usable && !replay->check.present
               ? check_read(&replay->check, place, &replay->warp, usable)
               : NULL;
}

struct error *replay_run_until(struct replay *replay, unsigned lane, bool *arrived)
{
    TRY(prepare(replay, arrived));
    if (!*arrived)
        return NULL;
    replay->stopped_at_target = UINT32_MAX;
    replay->halting = lane_bit(lane);
    replay->warp.memory.ignores_dump = true;
    TRY(run_from(replay, replay->kernel->address, UINT32_MAX, 0));
    const struct lane_flow *flow = &replay->flows[lane];
    *arrived = flow->pc == replay->target && flow->state != LANE_ENDED && replay->work_left;
    return NULL;
}

struct error *replay_run(struct replay *replay, lane_set traced)
{
    bool usable;
    TRY(prepare(replay, &usable));
    if (!usable)
        return NULL;
    TRY(run_until_it_agrees(replay, UINT32_MAX, traced));
    return replay->outcome == REPLAY_AGREES && lacks_a_value(replay)
               ? check_learn(&replay->check, &replay->warp)
               : NULL;
}

struct error *replay_run_unchecked(struct replay *replay, struct warp_identity identity,
                                   lane_set lanes, lane_set traced)
{
    replay->warp.identity = identity;
    TRY(run_until_it_agrees(replay, lanes, traced));
    return lanes != UINT32_MAX && replay->work_left && lacks_a_value(replay)
               ? run_until_it_agrees(replay, UINT32_MAX, traced)
               : NULL;
}

struct error *replay_run_opening(struct replay *replay, struct warp_identity identity,
                                 struct opening *opening)
{
    replay->warp.identity = identity;
    replay->check.present = 0;
    replay->opening = opening;
    struct error *error = run_from(replay, replay->kernel->address, UINT32_MAX, UINT32_MAX);
    replay->opening = NULL;
    return error;
}

struct error *replay_run_approach(struct replay *replay)
{
    struct listing *listing;
    uint64_t pc = replay->target;
    TRY(disassembly_listing(&replay->code, replay->target, &listing));
    warp_reset(&replay->warp, lane_bit(0));
    if (listing)
        TRY(flow_straight_run(listing, replay->target, &pc));
    for (; pc < replay->target; pc += SASS_SIZE) {
        const struct sass_instruction *instruction;
        struct step step;
        TRY(listing_instruction(listing, pc, &instruction));
        step_prepare(&step, &replay->warp, instruction, lane_bit(0));
        TRY(step_execute(&step));
    }
    return NULL;
}

enum presence replay_presence(const struct replay *replay, size_t pass, unsigned lane)
{
    const struct lane_check *record = &replay->check.lanes[lane];
    const struct pass *made = &replay->passes.items[pass];
    const bool ended = record->matches && replay->check.present & lane_bit(lane);
    if (!(made->lanes & lane_bit(lane)) ||
        (ended && pass >= record->most_passes && !record->open_ended))
        return PRESENCE_NONE;
    const struct value runs = graph_current(&replay->warp.graph, made->of[lane].runs);
    if (!value_is_known(runs))
        return PRESENCE_POSSIBLE;
    if (!runs.bits)
        return PRESENCE_NONE;
    return !record->matches || pass < record->fewest_passes ? PRESENCE_CERTAIN : PRESENCE_POSSIBLE;
}
