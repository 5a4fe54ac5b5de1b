#include "analysis/cause/witnesses.h"

#include "analysis/cause/explain.h"
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/residents.h"
#include "analysis/cause/thresholds.h"
#include "analysis/cause/verdict.h"

/* The work budgets of all witnesses together, and of a single witness. */
#define MOST_WORK (LIMIT_REPLAY_WORK / 8)
#define MOST_WORK_OF_ONE (LIMIT_REPLAY_WORK / 32)

/* The limit applies to each kind of witness. */
#define MOST_WITNESSES 8

struct hearing {
    struct replay *replay; /* of the current witness */
    const struct address_rules *rules;
    uint64_t pointer;
    uint64_t reach; /* only an access within this many bytes after the pointer counts */
    struct warp_identity faulting; /* thread 0 of block 0 if the faulting warp has exited */
    bool faulting_is_resident;
    struct residents residents;
    struct opening opening;
    uint64_t work_left;

    enum pointer_evidence evidence;
    uint64_t valid_bytes;
};

static void hearing_release(struct hearing *hearing)
{
    replay_close(hearing->replay);
    residents_release(&hearing->residents);
}

static bool goes_on(const struct hearing *hearing)
{
    return !hearing->evidence && hearing->work_left;
}

static struct error *run_opening(struct hearing *hearing, struct warp_identity identity,
                                 uint64_t end, bool has_finished)
{
    const uint64_t allowed = min_u64(hearing->work_left, MOST_WORK_OF_ONE);
    hearing->opening = (struct opening){end, has_finished};
    hearing->replay->work_left = allowed;
    TRY(replay_run_opening(hearing->replay, identity, &hearing->opening));
    hearing->work_left -= allowed - hearing->replay->work_left;
    return NULL;
}

static struct error *turn_to(struct hearing *hearing, const struct resident *resident)
{
    struct place place = hearing->replay->view.place;
    TRY(resident_place(resident, &place));
    replay_move(hearing->replay, &place);
    return NULL;
}

/* Runs a warp that the dump holds until it first comes to its recorded PC. */
static struct error *run_resident(struct hearing *hearing, const struct resident *resident)
{
    struct replay *replay = hearing->replay;
    bool usable;
    hearing->opening.count = 0;
    TRY(turn_to(hearing, resident));
    TRY(check_read(&replay->check, &replay->view.place, &replay->warp, &usable));
    if (!usable)
        return NULL;
    block_index(&replay->warp.constants.launch, resident->block, replay->warp.identity.block);
    return run_opening(hearing, replay->warp.identity,
                       replay->check.lanes[first_lane(replay->check.present)].stop, false);
}

/* How an access relates to the cause's pointer. */
struct use {
    bool of_pointer; /* it went through the pointer, and is within reach */
    bool has_offset;
    uint64_t offset;
};

static struct error *find_tensor_use(struct hearing *hearing, const struct first_access *access,
                                     struct use *use)
{
    struct replay *replay = hearing->replay;
    struct tensor_map map;
    struct cause_base base;
    struct warp_accesses warp;
    if (access->instruction->address != replay->target || !replay->passes.count)
        return NULL;
    TRY(tensor_map_read(replay, 0, &map, &base));
    TRY(replayed_accesses_read(replay, hearing->rules, 0, &warp));
    /* A box that lies outside its tensor touches no memory at all. */
    if (warp.count && warp.lanes[0].knowledge == KNOW_ADDRESS && warp.lanes[0].certain)
        *use =
            (struct use){base.value == hearing->pointer, true, warp.lanes[0].address - base.value};
    return NULL;
}

static struct error *find_use(struct hearing *hearing, const struct first_access *access,
                              struct use *use)
{
    const uint64_t limit = hearing->reach;
    const bool known = pair_is_known(access->address);
    *use = (struct use){false, known, known ? pair_bits(access->address) - hearing->pointer : 0};
    if (access->instruction->operation == OP_TENSOR_COPY) {
        TRY(find_tensor_use(hearing, access, use));
    } else if (use->offset < limit) {
        SCOPED(slice_release) struct slice slice = {0};
        struct cause_base base;
        struct read_value read;
        TRY(slice_of(&hearing->replay->warp.graph, access->address, &slice));
        TRY(source_of_address(hearing->replay, &slice, &base, &read));
        use->of_pointer = base.known && base.value == hearing->pointer;
    }
    /* The dump lacks the pointer's memory, so memory that it does hold is another allocation's. */
    use->of_pointer &= use->offset < limit &&
                       !dump_region_at(hearing->rules->dump, hearing->pointer + use->offset);
    return NULL;
}

/*
 * Finds an access of the last run that used the pointer and is known to have completed. The first
 * such load is preferred.
 */
static struct error *find_ended_use(struct hearing *hearing, const struct first_access **found)
{
    *found = NULL;
    VECTOR_EACH (access, &hearing->opening) {
        struct use use = {0};
        if (access->completed || hearing->opening.has_finished)
            TRY(find_use(hearing, access, &use));
        if (use.of_pointer && (!*found || (*found)->instruction->access.kind != SASS_LOAD))
            *found = access;
        if (use.of_pointer)
            hearing->valid_bytes = max_u64(hearing->valid_bytes, use.offset);
    }
    return NULL;
}

/*
 * An SM records its first fault. So a load that the faulting warp had already waited for did not
 * fault.
 */
static struct error *hear_faulting_warp(struct hearing *hearing)
{
    const struct first_access *used;
    if (!hearing->faulting_is_resident)
        return NULL;
    TRY(run_opening(hearing, hearing->faulting, hearing->replay->target, false));
    TRY(find_ended_use(hearing, &used));
    hearing->evidence = used ? POINTER_USED_EARLIER : POINTER_UNTESTED;
    return NULL;
}

/* A warp runs on after a fault, so it is believed only if its SM has recorded none. */
static struct error *hear_clean_warps(struct hearing *hearing)
{
    size_t heard = 0;
    VECTOR_EACH (resident, &hearing->residents.warps) {
        const struct first_access *used;
        if (resident->on_faulted_sm || resident->warp_row % 4)
            continue;
        if (heard++ == MOST_WITNESSES || !goes_on(hearing))
            break;
        TRY(run_resident(hearing, resident) ?: find_ended_use(hearing, &used));
        hearing->evidence = used ? POINTER_USED_BY_OTHERS : POINTER_UNTESTED;
    }
    return NULL;
}

/* Blocks start in order, so all below this number have started. */
static uint64_t started_blocks(const struct hearing *hearing)
{
    const struct residents *residents = &hearing->residents;
    const uint32_t *grid = hearing->replay->warp.constants.launch.grid;
    if (residents->warps.count)
        return residents->warps.items[residents->warps.count - 1].block + 1;
    return min_u64(residents->sms, min_u64((uint64_t)grid[0] * grid[1], residents->sms) * grid[2]);
}

/*
 * How many finished blocks must have made an access before it counts as valid. A load that faults
 * keeps its block on the SM. A store may not: the SM then records the fault without a warp, or
 * records only an earlier fault.
 */
static uint64_t blocks_needed(const struct hearing *hearing, const struct first_access *access)
{
    const struct residents *residents = &hearing->residents;
    if (access->instruction->access.kind == SASS_LOAD && !residents->lone_sms)
        return 1;
    const bool many_have_finished = started_blocks(hearing) > 2 * residents->blocks;
    return residents->faulted_sms < residents->sms || many_have_finished
               ? 2 + 2 * residents->lone_sms
               : UINT64_MAX;
}

static struct error *hear_finished_blocks(struct hearing *hearing)
{
    const struct residents *residents = &hearing->residents;
    const struct replay *replay = hearing->replay;
    struct warp_identity identity = hearing->faulting;
    uint64_t heard = 0, users = 0;
    if (residents->sms < MANY_SMS ||
        residents->sms != row_get(&replay->view.place.device, DEVICE_SMS) ||
        replay->view.dump->status != DUMP_OK)
        return NULL;
    for (uint64_t block = 0;
         block < started_blocks(hearing) && heard < MOST_WITNESSES && goes_on(hearing); block++) {
        const struct first_access *used;
        if (residents_have_block(residents, block))
            continue;
        heard++;
        block_index(&replay->warp.constants.launch, block, identity.block);
        TRY(run_opening(hearing, identity, replay->target + SASS_SIZE, true));
        TRY(find_ended_use(hearing, &used));
        if (used && ++users >= blocks_needed(hearing, used))
            hearing->evidence = POINTER_USED_BY_OTHERS;
    }
    return NULL;
}

/*
 * The highest address at which a warp may have faulted; 0 if unknown, or not through the pointer.
 */
static struct error *highest_candidate(struct hearing *hearing, const struct resident *resident,
                                       uint64_t *highest)
{
    struct replay *replay = hearing->replay;
    const uint64_t pointer = hearing->pointer;
    struct candidates candidates;
    struct cause cause = {.space = SPACE_GLOBAL};
    *highest = 0;
    replay->most_work = min_u64(hearing->work_left, MOST_WORK_OF_ONE);
    TRY(turn_to(hearing, resident) ?: replay_run(replay, UINT32_MAX));
    hearing->work_left -= replay->most_work - replay->work_left;
    if (replay->outcome != REPLAY_AGREES)
        return NULL;
    TRY(candidates_collect(replay, hearing->rules, UINT32_MAX, 0, &candidates));
    if (!candidates_have_range(&candidates) || candidates.low < pointer)
        return NULL;
    TRY(explain_pointer(replay, candidates.first.pass, candidates.first.access.lane, &cause));
    *highest = cause.base.known && cause.base.value == pointer ? candidates.high : 0;
    return NULL;
}

/*
 * A load that has delivered nonzero data did not fault, even if its warp has yet to use the data.
 */
static bool has_brought_data(const struct hearing *hearing, const struct first_access *access)
{
    const struct lane_check *lane = &hearing->replay->check.lanes[access->lane];
    const struct sass_operand *data = &access->instruction->outputs[0];
    for (unsigned i = 0; data->kind == SASS_REGISTER && i < data->words; i++)
        if (data->number + i < SASS_ZERO && lane->recorded[data->number + i])
            return true;
    return false;
}

/* Whether a warp of the first block has accessed the pointer's own page, and got nothing back. */
static struct error *first_block_is_stuck(struct hearing *hearing, bool *stuck)
{
    const uint64_t in_page = PAGE_BYTES - hearing->pointer % PAGE_BYTES;
    *stuck = false;
    VECTOR_EACH (resident, &hearing->residents.warps) {
        if (resident->block || !goes_on(hearing))
            break;
        TRY(run_resident(hearing, resident));
        VECTOR_EACH (access, &hearing->opening) {
            struct use use;
            TRY(find_use(hearing, access, &use));
            if (use.of_pointer && use.has_offset && use.offset < in_page) {
                *stuck = !access->completed && !has_brought_data(hearing, access);
                return NULL;
            }
        }
    }
    return NULL;
}

/* Whether the kernel got nowhere: many SMs ran it, all have faulted, and no block has finished. */
static bool has_faulted_everywhere(const struct hearing *hearing)
{
    VECTOR_EACH (resident, &hearing->residents.warps)
        if (!resident->on_faulted_sm)
            return false;
    return hearing->residents.faulted_warps >= MANY_SMS &&
           started_blocks(hearing) == hearing->residents.blocks;
}

/*
 * Replays the first few faulted warps, which bound the buffer's end, and the last, which shows how
 * far the kernel reaches.
 */
static struct error *hear_faulted_warps(struct hearing *hearing)
{
    const uint64_t pointer = hearing->pointer;
    uint64_t number = 0, least = UINT64_MAX, most = 0;
    VECTOR_EACH (resident, &hearing->residents.warps) {
        uint64_t highest = 0;
        number += resident->has_faulted;
        if (resident->has_faulted && goes_on(hearing) &&
            (number <= MOST_WITNESSES / 2 || number == hearing->residents.faulted_warps))
            TRY(highest_candidate(hearing, resident, &highest));
        if (!highest)
            continue;
        least = min_u64(least, highest);
        most = max_u64(most, highest);
        if (highest / PAGE_BYTES == pointer / PAGE_BYTES)
            hearing->evidence = POINTER_FAULTS_IN_OTHER_WARP;
    }
    bool stuck = false;
    if (least / DEVICE_PAGE_BYTES == pointer / DEVICE_PAGE_BYTES &&
        (most - pointer) / SHORTFALL_FACTOR >= least - pointer && has_faulted_everywhere(hearing))
        TRY(first_block_is_stuck(hearing, &stuck));
    if (stuck)
        hearing->evidence = POINTER_FAULTS_EVERYWHERE;
    return NULL;
}

/* Asks the witnesses that can show the pointer to be valid. Without a launch, there are none. */
static struct error *hear_for_pointer(const struct replay *faulting, struct hearing *hearing)
{
    static struct error *(*const rounds[])(struct hearing *) = {
        hear_faulting_warp, hear_clean_warps, hear_finished_blocks};
    const struct place *place = &faulting->view.place;
    const struct launch_size *launch = &faulting->warp.constants.launch;
    if (!exception_is_illegal_address(hearing->rules->exception) || !launch->has_grid ||
        !launch->grid[0] || !launch->grid[1] || !launch->grid[2])
        return NULL;
    hearing->work_left = MOST_WORK;
    hearing->faulting_is_resident = faulting->check.present;
    if (hearing->faulting_is_resident)
        hearing->faulting = faulting->warp.identity;
    TRY(residents_read(place, launch, faulting->target, &hearing->residents));
    TRY(replay_open(faulting->view.program, place, faulting->code.module, faulting->target,
                    TARGET_ACCESS, &hearing->replay));
    /* Memory may have changed since the witnesses read it, and their runs are not checked. */
    hearing->replay->warp.memory.ignores_dump = true;
    for (size_t i = 0; i < COUNT_OF(rounds) && goes_on(hearing); i++)
        TRY(rounds[i](hearing));
    return NULL;
}

struct error *witnesses_hear(const struct replay *faulting, const struct address_rules *rules,
                             struct cause *cause)
{
    if (cause->verdict || !(cause->open & verdict_bit(VERDICT_BAD_POINTER)))
        return NULL;
    const bool bounded = cause->has_offset && cause->offset > 0;
    SCOPED(hearing_release)
    struct hearing hearing = {.rules = rules,
                              .pointer = cause->base.value,
                              .reach = bounded ? (uint64_t)cause->offset : LARGEST_BUFFER};
    TRY(hear_for_pointer(faulting, &hearing));
    if (goes_on(&hearing))
        TRY(hear_faulted_warps(&hearing));
    if (hearing.evidence)
        verdict_settle(cause, hearing.evidence, hearing.valid_bytes);
    return NULL;
}

struct error *witnesses_clear_pointer(const struct replay *faulting,
                                      const struct address_rules *rules, uint64_t pointer,
                                      bool *cleared)
{
    SCOPED(hearing_release)
    struct hearing hearing = {.rules = rules, .pointer = pointer, .reach = LARGEST_BUFFER};
    TRY(hear_for_pointer(faulting, &hearing));
    *cleared = hearing.evidence;
    return NULL;
}
