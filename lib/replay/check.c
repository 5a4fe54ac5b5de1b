#include "replay/check.h"

#include "state/registers.h"

/*
 * After a lane's first match, it is compared this many more times. Two passes of a loop are taken
 * to look alike only if they are close together.
 */
#define TRIES_AFTER_MATCH 16

static void keep_words(struct lane_check *lane, const struct words *words, size_t first,
                       size_t most)
{
    for (size_t i = 0; i < min_u64(words->count, most); i++) {
        lane->recorded[first + i] = words->values[i];
        lane->held[first + i] = words_hold(words, i);
    }
}

static struct error *read_calls(struct check *check, const struct row *lane)
{
    struct table calls;
    struct row call;
    TRY(table_open(lane->dump, lane, KIND_BACKTRACE, &calls));
    for (uint32_t level = 0; level < min_u64(calls.rows, MOST_RETURNS); level++) {
        TRY(table_read(&calls, level, &call));
        const uint64_t address = row_get(&call, CALL_RETURN_ADDRESS) - SASS_SIZE;
        size_t at = 0;
        while (at < check->call_count && check->calls[at] != address)
            at++;
        if (at == check->call_count && at < MOST_RETURNS)
            check->calls[check->call_count++] = address;
    }
    return NULL;
}

struct check_reader {
    struct check *check;
    struct warp *warp;
    bool usable;
};

static struct error *read_lane(void *context, struct place *place)
{
    struct check_reader *reader = context;
    struct check *check = reader->check;
    const uint32_t *size = reader->warp->constants.launch.block;
    const uint64_t number = row_get(&place->lane, LANE_ID);
    uint32_t thread[3], expected[3];
    row_triple(&place->lane, LANE_THREAD, thread);
    if (!check->present)
        reader->warp->identity.first_thread =
            (thread[0] + size[0] * (thread[1] + (uint64_t)size[1] * thread[2])) &
            -(uint64_t)WARP_LANES;
    reader->usable &= number < WARP_LANES &&
                      warp_thread_index(reader->warp, (unsigned)number, expected) &&
                      memcmp(thread, expected, sizeof thread) == 0;
    if (!reader->usable)
        return NULL;
    struct registers registers;
    TRY(registers_read(place, &registers));
    check->present |= lane_bit((unsigned)number);
    check->lanes[number].stop = row_get(&place->lane, LANE_PC);
    keep_words(&check->lanes[number], &registers.general, 0, SASS_ZERO);
    keep_words(&check->lanes[number], &registers.predicates, FIRST_PREDICATE, SASS_TRUE);
    /* A word past the device's count is the zero register, whose number changes with sm_100. */
    keep_words(&check->lanes[WHOLE_WARP], &registers.uniform, 0,
               min_u64(row_get(&place->device, DEVICE_UNIFORM_REGISTERS), SASS_ZERO));
    return read_calls(check, &place->lane);
}

struct error *check_read(struct check *check, const struct place *place, struct warp *warp,
                         bool *usable)
{
    struct check_reader reader = {check, warp, true};
    struct place walked = *place;
    TRY(place_walk(place->warp.dump, &walked, KIND_WARPS, KIND_LANES, read_lane, &reader));
    check->active = (lane_set)row_get(&place->warp, WARP_ACTIVE_LANES);
    *usable = reader.usable && check->present;
    return NULL;
}

void check_reset(struct check *check)
{
    for (struct lane_check *lane = check->lanes; lane <= &check->lanes[WHOLE_WARP]; lane++) {
        lane->matches = lane->tries_since_match = 0;
        lane->refuted = lane->open_ended = false;
    }
    memset(check->doubted, 0, sizeof check->doubted);
    check->settled = 0;
}

static bool is_comparable(const struct lane_check *lane, const struct effects *effects,
                          bool uniform, size_t slot)
{
    return lane->held[slot] && (!effects || (uniform ? effects_keep_uniform(effects, slot)
                                                     : effects_keep_register(effects, slot)));
}

/*
 * Returns false if a register differs whose value does not depend on memory. A differing value that
 * does depend on memory is put in `*doubted`. Predicates are not compared, because the GPU may
 * split a carry between two predicates differently from the replay.
 */
static bool agrees(const struct check *check, const struct warp *warp, unsigned lane,
                   const struct effects *effects, struct value *doubted)
{
    const struct lane_check *record = &check->lanes[lane];
    for (size_t slot = 0; slot < FIRST_PREDICATE; slot++) {
        const struct value value = warp->slots[lane][slot];
        if (value.flags & (VALUE_UNKNOWN | VALUE_UNCHECKED) ||
            value.bits == record->recorded[slot] ||
            !is_comparable(record, effects, lane == WHOLE_WARP, slot))
            continue;
        if (!(value.flags & VALUE_LOADED))
            return false;
        *doubted = value;
    }
    return true;
}

static void note_match(struct check *check, const struct warp *warp, unsigned lane,
                       const struct effects *effects, size_t passes)
{
    struct lane_check *record = &check->lanes[lane];
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++) {
        const struct value value = warp->slots[lane][slot];
        const bool teaches = (value.flags & (VALUE_UNKNOWN | VALUE_UNCHECKED)) == VALUE_UNKNOWN &&
                             is_comparable(record, effects, lane == WHOLE_WARP, slot) &&
                             (!record->matches || record->origins[slot] == value.origin);
        record->origins[slot] = teaches ? value.origin : 0;
    }
    record->fewest_passes = record->matches++ ? record->fewest_passes : passes;
    record->most_passes = passes;
    record->words_stored = warp->memory.cells.count;
    check->shared_since = warp->memory.shared_since;
}

bool check_compare(struct check *check, const struct warp *warp, unsigned lane,
                   const struct effects *effects, size_t passes)
{
    struct lane_check *record = &check->lanes[lane];
    struct value doubted = {0};
    const bool with_uniforms = check->active & lane_bit(lane);
    const bool close = agrees(check, warp, lane, effects, &doubted) &&
                       (!with_uniforms || agrees(check, warp, WHOLE_WARP, effects, &doubted));
    const bool matches = close && !doubted.flags;
    if (close && !matches)
        check->doubted[lane] = doubted;
    record->refuted |= !matches && !effects;
    if (matches)
        note_match(check, warp, lane, effects, passes);
    if (matches && with_uniforms && lane == first_lane(check->active))
        note_match(check, warp, WHOLE_WARP, effects, passes);
    if (record->matches && ++record->tries_since_match > TRIES_AFTER_MATCH) {
        record->open_ended = matches && record->most_passes > record->fewest_passes;
        check->settled |= lane_bit(lane);
    }
    return matches;
}

void check_admit(struct check *check, const struct warp *warp, unsigned lane, size_t passes)
{
    struct effects everything = {0};
    effects_include_everything(&everything);
    note_match(check, warp, lane, &everything, passes);
    if (check->active & lane_bit(lane))
        note_match(check, warp, WHOLE_WARP, &everything, passes);
}
