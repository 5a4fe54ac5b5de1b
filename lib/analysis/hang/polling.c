/*
 * A lane polls if, with memory as it is, it would go round a loop in which each pass reads the same
 * address, tests the value in the same way, and changes nothing but a count of passes.
 */
#include "analysis/hang/polling.h"

#include "analysis/hang/reachability.h"

/* The most backward jumps in one pass. */
#define MOST_JUMPS_BACK 8

/* How much a loop counter may change in one pass. nvcc unrolls a short loop 32 times. */
#define LONGEST_STRIDE 64

/* The compiler tests an mbarrier once before the loop, and puts a little work after that test. */
#define FIRST_TEST_REACH 8

struct trial {
    const struct lookahead *start;
    struct lookahead lane;
    bool passed_start;                        /* the lane has come back to its PC */
    bool goes_round;                          /* it came back to its PC in the last pass */
    struct lane_value at_start[SLOT_UNIFORM]; /* its registers at that moment */
    unsigned least_depth;
    uint64_t sites[MOST_READS][2 * MOST_CALLS]; /* the lane's `latest` at each read */
    unsigned flags; /* a bit for each read that keeps the lane in its loop */
};

/* What a pass must leave unchanged, if its loop only polls. */
struct earlier_pass {
    struct lane_value slots[LANE_SLOTS];
    struct lane_read reads[MOST_READS];
    size_t read_count;
};

static void remember(struct earlier_pass *pass, const struct lookahead *lane)
{
    memcpy(pass->slots, lane->slots, sizeof pass->slots);
    memcpy(pass->reads, lane->reads, lane->read_count * sizeof *lane->reads);
    pass->read_count = lane->read_count;
}

static struct lane_read *read_at(struct lookahead *lane, uint64_t address)
{
    for (size_t i = 0; i < lane->read_count; i++)
        if (lane->reads[i].instruction->address == address && lane->reads[i].done)
            return &lane->reads[i];
    return NULL;
}

/* Runs until the lane stands at a read that it has done in this pass, or stops. */
static struct error *run_pass(struct trial *trial)
{
    struct lookahead *lane = &trial->lane;
    unsigned jumps_back = 0;
    lookahead_start_pass(lane);
    trial->least_depth = lane->depth;
    trial->goes_round = false;
    for (unsigned steps = 1; !lane->stopped && !read_at(lane, lane->pc); steps++) {
        const uint64_t pc = lane->pc, depth = lane->depth;
        TRY(lookahead_step(lane));
        const struct lane_read *read = read_at(lane, pc);
        if (read)
            memcpy(trial->sites[read - lane->reads], lane->latest, sizeof lane->latest);
        if (lane->pc == trial->start->pc) {
            trial->passed_start = trial->goes_round = true;
            memcpy(trial->at_start, lane->slots, sizeof trial->at_start);
        }
        trial->least_depth = (unsigned)min_u64(trial->least_depth, lane->depth);
        jumps_back += lane->pc <= pc && lane->depth == depth;
        lane->stopped |= steps == MOST_PASS_STEPS || jumps_back > MOST_JUMPS_BACK;
    }
    return NULL;
}

/* Whether a pass changed only loop counters. A loop that sleeps may change more, to back off. */
static bool only_counts(const struct earlier_pass *before, const struct lookahead *after)
{
    const bool *carried = after->carried, *end = carried + LANE_SLOTS;
    for (; !after->slept && (carried = memchr(carried, true, (size_t)(end - carried))); carried++) {
        const struct lane_value *old = &before->slots[carried - after->carried],
                                *now = &after->slots[carried - after->carried];
        if (old->known && now->known && now->bits - old->bits + LONGEST_STRIDE > 2 * LONGEST_STRIDE)
            return false;
    }
    return true;
}

/* A bit for each read that was tested in the same way in both passes. */
static unsigned find_flags(const struct earlier_pass *before, const struct lookahead *after)
{
    unsigned flags = 0;
    for (size_t i = 0; i < before->read_count; i++) {
        const struct lane_read *old = &before->reads[i], *now = &after->reads[i];
        if (old->done && now->done && now->decides && !now->meets_clock &&
            old->context == now->context)
            flags |= 1U << i;
    }
    return flags;
}

/*
 * A loop that has timed out would leave again at once. So its exits are held shut for a few passes,
 * to find the registers that count passes. These are then made unknown, like the clock, and the
 * exits are released.
 */
static struct error *forget_counts(struct trial *trial)
{
    struct lookahead *lane = &trial->lane;
    TRY(run_pass(trial));
    /* The first pass may have used stand-ins for what the loop computes for itself. */
    lane->read_count = 0;
    TRY(run_pass(trial));
    struct earlier_pass before;
    remember(&before, lane);
    TRY(run_pass(trial));
    lane->stopped |= !only_counts(&before, lane);
    for (size_t i = 0; i < LANE_SLOTS; i++)
        if (lane->carried[i] && lane->slots[i].bits != before.slots[i].bits)
            lane->slots[i] = (struct lane_value){.sources = SOURCE_CLOCK};
    lane->held_count = 0;
    return NULL;
}

/* Runs the lane into the loop and twice round it. */
static struct error *run_passes(struct trial *trial)
{
    struct earlier_pass before;
    trial->flags = 0;
    trial->passed_start = false;
    if (trial->lane.is_resumed)
        TRY(forget_counts(trial));
    TRY(run_pass(trial) ?: run_pass(trial));
    if (trial->lane.stopped)
        return NULL;
    remember(&before, &trial->lane);
    TRY(run_pass(trial));
    if (!trial->lane.stopped && only_counts(&before, &trial->lane))
        trial->flags = find_flags(&before, &trial->lane);
    return NULL;
}

/* A loop that loads its flag's address from memory that the dump lacks gets a second try. */
static struct error *run_trial(struct trial *trial, const struct lookahead *start,
                               struct assumption assumption)
{
    trial->start = start;
    for (bool invents = false;; invents = true) {
        lookahead_copy(&trial->lane, start);
        trial->lane.assumption = assumption;
        trial->lane.invents_pointers = invents;
        TRY(run_passes(trial));
        if (invents || !trial->lane.met_unknown_address)
            return NULL;
    }
}

#define EACH_FLAG(read, trial)                                       \
    for (const struct lane_read *read = (trial)->lane.reads;         \
         (trial)->flags >> ((read) - (trial)->lane.reads); (read)++) \
        if ((trial)->flags >> ((read) - (trial)->lane.reads) & 1)

struct error *polling_continues(const struct lookahead *start, const struct lane_read *read,
                                bool test_holds, bool *continues)
{
    struct trial trial;
    TRY(run_trial(&trial, start, (struct assumption){read->test.instruction, test_holds}));
    *continues = false;
    EACH_FLAG (flag, &trial)
        *continues |= flag->address == read->address;
    return NULL;
}

/*
 * Lower is likelier to be what the lane waits for. A flag that is only tested against zero may be
 * a request to abort. A flag whose test cannot end the loop may have its awaited value already.
 */
static struct error *rank_flag(const struct lookahead *start, const struct lane_read *read,
                               unsigned *rank)
{
    bool if_true = true, if_false = true;
    if (read->test_count == 1)
        TRY(polling_continues(start, read, true, &if_true)
                ?: polling_continues(start, read, false, &if_false));
    *rank = 2U * read->test.is_against_zero + (if_true == if_false);
    return NULL;
}

/* Among equals, the first in the code is chosen. `*chosen` is NULL unless the lane polls. */
static struct error *choose_flag(const struct trial *trial, const struct lane_read **chosen)
{
    const struct lane_read *first = NULL;
    bool differ = false;
    unsigned best = 0;
    EACH_FLAG (read, trial) {
        first = first ?: read;
        differ |= read->address != first->address;
    }
    *chosen = NULL;
    EACH_FLAG (read, trial) {
        unsigned rank = 0;
        if (differ)
            TRY(rank_flag(trial->start, read, &rank));
        if (!*chosen || rank < best ||
            (rank == best && read->instruction->address < (*chosen)->instruction->address)) {
            *chosen = read;
            best = rank;
        }
    }
    return NULL;
}

/* Whether the lane is in the loop already. A lane that has yet to reach it is running. */
static struct error *starts_in_loop(const struct trial *trial, uint64_t site, bool *inside)
{
    const uint64_t start = trial->start->pc;
    *inside = trial->passed_start;
    if (!*inside)
        TRY(reach_soon(&trial->lane.context->code, site, start, inside));
    for (uint64_t back = 1; !*inside && back <= FIRST_TEST_REACH; back++) {
        const struct sass_instruction *earlier;
        TRY(disassembly_instruction(&trial->lane.context->code, start - back * SASS_SIZE,
                                    &earlier));
        *inside = earlier && earlier->operation == OP_MBARRIER_TEST;
    }
    return NULL;
}

static struct wait_cause cause_of(const struct lane_read *read)
{
    const struct sass_instruction *instruction = read->instruction;
    if (instruction->operation == OP_MBARRIER_TEST)
        return (struct wait_cause){WAIT_MBARRIER, read->space, read->address};
    if (instruction->architecture < FIRST_WITH_MBARRIER_TEST && read->tests_phase &&
        read->space == SPACE_SHARED && read->address % 8 == 4)
        return (struct wait_cause){WAIT_MBARRIER, read->space, read->address - 4};
    return (struct wait_cause){WAIT_SPIN, read->space,
                               read->address + 4 * (uint64_t)read->test.word};
}

static uint8_t words_in_registers(const struct trial *trial, const struct lane_read *read)
{
    const struct sass_operand *output = &read->instruction->outputs[0];
    uint8_t words = 0;
    if (!trial->goes_round || output->kind != SASS_REGISTER)
        return 0;
    for (unsigned i = 0; i < min_u64(output->words, 4) && output->number + i < SASS_ZERO; i++) {
        const struct lane_value *value = &trial->at_start[output->number + i];
        if (value->sources == 1U << (read - trial->lane.reads) && value->word == i + 1)
            words |= (uint8_t)(1U << i);
    }
    return words;
}

static struct error *find_loop(struct trial *trial, const struct lookahead *start,
                               struct polling *polling)
{
    const struct lane_read *read;
    TRY(run_trial(trial, start, (struct assumption){0}) ?: choose_flag(trial, &read));
    *polling = (struct polling){.voted = trial->lane.voted};
    if (!read || trial->least_depth > MOST_CALLS)
        return NULL;
    const uint64_t site = trial->sites[read - trial->lane.reads][trial->least_depth];
    bool inside;
    TRY(starts_in_loop(trial, site, &inside));
    if (inside)
        *polling = (struct polling){
            .cause = cause_of(read),
            .site = site,
            .returns = MOST_CALLS - trial->least_depth,
            .voted = trial->lane.voted,
            .goes_round = trial->goes_round,
            .read = *read,
            .words_in_registers = words_in_registers(trial, read),
        };
    return NULL;
}

/* Whether the dump's registers are as a pass leaves them, so that the lane has made a pass. */
static bool has_gone_round(const struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(trial->at_start); i++) {
        const struct lane_value *run = &trial->at_start[i], *recorded = &trial->start->slots[i];
        if (run->known && !run->sources && !trial->lane.carried[i] && run->bits != recorded->bits)
            return false;
    }
    return trial->goes_round;
}

/* If a pass leaves a spilled word's stand-in in a register, the dump has the real word there. */
static void recover_spills(const struct trial *trial, struct lookahead *start)
{
    for (size_t i = 0; i < trial->lane.spill_count; i++) {
        const struct spill *spill = &trial->lane.spills[i];
        const struct lane_value stand_in = lane_stand_in(spill->address);
        for (size_t slot = 0; slot < SASS_ZERO && spill->value.bits == stand_in.bits; slot++) {
            const struct lane_value *run = &trial->at_start[slot];
            if (run->sources == SOURCE_STAND_IN && run->bits == stand_in.bits) {
                start->spills[start->spill_count++] =
                    (struct spill){spill->address, start->slots[slot]};
                break;
            }
        }
    }
}

static bool lacks_address(const struct polling *polling)
{
    return polling->cause.kind != WAIT_RUNNING && !polling->read.is_real;
}

struct error *polling_find(struct lookahead *start, struct polling *polling)
{
    struct trial trial;
    TRY(find_loop(&trial, start, polling));
    if (lacks_address(polling) && !start->spill_count && has_gone_round(&trial)) {
        recover_spills(&trial, start);
        TRY(find_loop(&trial, start, polling));
    }
    if (lacks_address(polling))
        *polling = (struct polling){.is_unproved = true};
    return NULL;
}

struct error *polling_find_resumed(const struct lookahead *start, struct polling *polling,
                                   struct lookahead *end)
{
    struct trial trial;
    TRY(find_loop(&trial, start, polling));
    if (lacks_address(polling))
        polling->cause = (struct wait_cause){polling->cause.kind};
    lookahead_copy(end, &trial.lane);
    return NULL;
}
