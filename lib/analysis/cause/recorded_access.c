#include "analysis/cause/recorded_access.h"

#include "state/operands.h"
#include "state/registers.h"

struct access_reader {
    struct replay *replay;
    struct listing *listing;
    const struct sass_instruction *instruction;
    struct candidates *candidates;
    struct warp_accesses *warp;
    bool repeats;   /* a lane may come back to the instruction */
    bool may_leave; /* after it, a lane may call or return */
    size_t lanes;
    bool may_be_missed; /* a lane may have run it and exited */
    struct paths paths;
    uint64_t paths_end;
    struct registers registers;
};

/*
 * Returns false if the register may no longer hold what the instruction read, or is not in the
 * dump.
 */
static bool read_register(const struct access_reader *reader, bool uniform, unsigned number,
                          uint64_t *value)
{
    const struct effects *effects = &reader->paths.effects;
    const struct words *words = uniform ? &reader->registers.uniform : &reader->registers.general;
    *value = number < words->count && number < SASS_ZERO ? words->values[number] : 0;
    return number >= SASS_ZERO ||
           (words_hold(words, number) && (uniform ? effects_keep_uniform(effects, number)
                                                  : effects_keep_register(effects, number)));
}

static void compute_address(const struct access_reader *reader, struct lane_access *lane)
{
    const struct sass_instruction *in = reader->instruction;
    const struct sass_operand *operand = &in->inputs[in->access.input];
    uint64_t low, high = 0, uniform_low, uniform_high = 0;
    const bool has_low = read_register(reader, false, operand->number, &low);
    const bool has_high =
        operand->words < 2 || read_register(reader, false, operand->number + 1U, &high);
    if (!read_register(reader, true, operand->uniform, &uniform_low) ||
        (operand->uniform_words == 2 &&
         !read_register(reader, true, operand->uniform + 1U, &uniform_high)))
        return;
    if (has_low) {
        lane->knowledge = has_high ? KNOW_ADDRESS : KNOW_LOW_WORD;
        lane->address =
            operand_address(operand, high << 32 | low, uniform_high << 32 | uniform_low);
        lane->address &= has_high ? UINT64_MAX : UINT32_MAX;
    } else if (has_high && operand->words == 2 && operand->uniform == SASS_ZERO) {
        lane->knowledge = KNOW_HIGH_WORD;
        lane->address = high << 32;
    }
    if (lane->knowledge == KNOW_ADDRESS)
        lane->space =
            access_space_resolve(in->access.space, reader->replay->view.windows, &lane->address);
    lane_access_drop_padding(in, lane);
}

/*
 * Whether the predicate may have let the lane make the access. If the predicate cannot be read, the
 * lane is marked as not certain.
 */
static bool admits(const struct access_reader *reader, const struct sass_operand *predicate,
                   struct lane_access *lane)
{
    if (!operand_is_predicate(predicate) || predicate->number == SASS_TRUE)
        return !predicate->inverted;
    const struct words *values = &reader->registers.predicates;
    const bool readable =
        predicate->kind == SASS_PREDICATE && words_hold(values, predicate->number) &&
        effects_keep_register(&reader->paths.effects, FIRST_PREDICATE + predicate->number);
    lane->certain &= readable;
    return !readable || (values->values[predicate->number] != 0) != predicate->inverted;
}

/* Works out what a lane that is now at `pc` may have done since it last ran the instruction. */
static struct error *find_paths(struct access_reader *reader, uint64_t pc, bool at_once)
{
    const uint64_t start = reader->instruction->address;
    struct paths *paths = &reader->paths;
    reader->paths_end = pc;
    if (pc == start) {
        /* It is about to run the instruction, with the operands that it holds now. */
        *paths = (struct paths){.possible = true};
        return NULL;
    }
    if (at_once)
        *paths = (struct paths){.possible = true};
    else
        TRY(flow_paths(reader->listing, start, pc, start, paths));
    effects_include(&paths->effects, reader->instruction);
    if (!paths->possible && reader->may_leave) {
        *paths = (struct paths){.possible = true, .joined = true};
        effects_include_everything(&paths->effects);
    }
    return NULL;
}

/*
 * An SM checks a shared address as it issues the instruction, and stops before a loop can repeat
 * it. So if all lanes stand together just after the instruction, they all ran it with the recorded
 * registers.
 */
static bool stopped_at_once(const struct access_reader *reader, const struct place *place)
{
    const struct sass_instruction *in = reader->instruction;
    return reader->candidates->rules->exception == EXCEPTION_OUT_OF_RANGE &&
           in->access.space == SASS_SHARED &&
           row_get(&place->lane, LANE_PC) == in->address + SASS_SIZE &&
           row_get(&place->warp, WARP_ACTIVE_LANES) == row_get(&place->warp, WARP_VALID_LANES);
}

static struct error *read_lane(void *context, struct place *place)
{
    struct access_reader *reader = context;
    const struct sass_instruction *in = reader->instruction;
    const uint64_t pc = row_get(&place->lane, LANE_PC), number = row_get(&place->lane, LANE_ID);
    const bool at_once = stopped_at_once(reader, place);
    if (!reader->lanes++ || pc != reader->paths_end)
        TRY(find_paths(reader, pc, at_once));
    if (!reader->paths.possible || reader->warp->count == WARP_LANES || number >= WARP_LANES)
        return NULL;
    TRY(registers_read(place, &reader->registers));
    struct lane_access lane = {(unsigned)number, !reader->paths.joined, .space = SPACE_GLOBAL};
    if (!admits(reader, &in->guard, &lane) || !admits(reader, instruction_own_predicate(in), &lane))
        return NULL;
    reader->may_be_missed |= reader->paths.joined || reader->paths.turns_off;
    /* A load stalls its warp until the value arrives, but a store lets the warp run on. */
    const bool runs_on = !instruction_gives_value(in) || pc == in->address;
    const bool called = row_get(&place->lane, LANE_CALL_DEPTH) &&
                        (in->access.space == SASS_GLOBAL || in->access.space == SASS_GENERIC);
    reader->candidates->stale |= runs_on && !at_once && (reader->repeats || called);
    compute_address(reader, &lane);
    lane.validity = lane_access_classify(reader->candidates->rules, &lane);
    reader->warp->lanes[reader->warp->count++] = lane;
    return NULL;
}

struct error *recorded_accesses_read(struct replay *replay, struct candidates *candidates,
                                     struct warp_accesses *warp)
{
    struct access_reader reader = {replay, .candidates = candidates, .warp = warp};
    struct place place = replay->view.place;
    *warp = (struct warp_accesses){0};
    TRY(disassembly_listing(&replay->code, replay->target, &reader.listing));
    TRY(listing_instruction(reader.listing, replay->target, &reader.instruction));
    if (reader.instruction->uniform || !reader.instruction->access.size)
        return NULL;
    TRY(flow_paths(reader.listing, replay->target, replay->target, 0, &reader.paths));
    reader.repeats = reader.paths.possible;
    reader.may_leave = reader.paths.may_leave;
    TRY(place_walk(replay->view.dump, &place, KIND_WARPS, KIND_LANES, read_lane, &reader));
    candidates->incomplete =
        reader.lanes != (size_t)__builtin_popcountll(row_get(&place.warp, WARP_VALID_LANES)) ||
        (reader.may_be_missed && reader.lanes != WARP_LANES);
    return NULL;
}
