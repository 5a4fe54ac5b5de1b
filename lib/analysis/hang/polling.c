/*
 * A lane polls if, with memory as it is, it would go round a loop in which each pass reads the same
 * address, tests the value in the same way, and changes nothing but a count of passes.
 */
#include "analysis/hang/polling.h"

#include "analysis/hang/reachability.h"

/* For one pass. With -G, an atomic load is several calls deep. */
#define MOST_STEPS 2048
#define MOST_JUMPS_BACK 8

/* How far a count of passes may move in one pass of a loop that was unrolled. */
#define LONGEST_STRIDE 16

/* The compiler tests an mbarrier once before the loop, and puts a little work after that test. */
#define FIRST_TEST_REACH 8

struct trial {
    struct lookahead lane;
    bool passed_start; /* the lane has come back to its PC */
    unsigned least_depth;
    uint64_t sites[MOST_READS][2 * MOST_CALLS]; /* the lane's `latest` at each read */
};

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
    for (unsigned steps = 1; !lane->stopped && !read_at(lane, lane->pc); steps++) {
        const uint64_t pc = lane->pc, depth = lane->depth;
        TRY(lookahead_step(lane));
        const struct lane_read *read = read_at(lane, pc);
        if (read)
            memcpy(trial->sites[read - lane->reads], lane->latest, sizeof lane->latest);
        trial->passed_start |= lane->pc == row_get(&lane->context->view.place.lane, LANE_PC);
        trial->least_depth = (unsigned)min_u64(trial->least_depth, lane->depth);
        jumps_back += lane->pc <= pc && lane->depth == depth;
        lane->stopped |= steps == MOST_STEPS || jumps_back > MOST_JUMPS_BACK;
    }
    return NULL;
}

/* A loop that sleeps may also lengthen its sleep. */
static bool only_counts(const struct lookahead *before, const struct lookahead *after)
{
    for (size_t i = 0; i < LANE_SLOTS && !after->slept; i++) {
        const struct lane_value *old = &before->slots[i], *new = &after->slots[i];
        if (after->carried[i] && old->known &&
            new->known &&new->bits - old->bits + LONGEST_STRIDE > 2 * LONGEST_STRIDE)
            return false;
    }
    return true;
}

/* Of several reads that keep the lane in the loop, the first in the code. */
static const struct lane_read *choose_read(const struct lookahead *before,
                                           const struct lookahead *after)
{
    const struct lane_read *chosen = NULL;
    for (size_t i = 0; i < before->read_count; i++) {
        const struct lane_read *old = &before->reads[i], *new = &after->reads[i];
        if (old->done && new->done &&new->decides && !new->meets_clock &&
            old->context == new->context &&
            (!chosen || new->instruction->address < chosen->instruction->address))
            chosen = new;
    }
    return chosen;
}

/* Runs into the loop and twice round it. The read is NULL unless the lane polls. */
static struct error *run_trial(struct trial *trial, struct lane_context *context,
                               struct assumption assumption, const struct lane_read **read)
{
    *read = NULL;
    TRY(lookahead_start(&trial->lane, context));
    trial->lane.assumption = assumption;
    trial->passed_start = false;
    TRY(run_pass(trial) ?: run_pass(trial));
    if (trial->lane.stopped)
        return NULL;
    const struct lookahead before = trial->lane;
    TRY(run_pass(trial));
    if (!trial->lane.stopped && only_counts(&before, &trial->lane))
        *read = choose_read(&before, &trial->lane);
    return NULL;
}

/* A lane that would only come to the loop is still running. */
static struct error *starts_in_loop(const struct trial *trial, uint64_t site, bool *inside)
{
    const uint64_t start = row_get(&trial->lane.context->view.place.lane, LANE_PC);
    *inside = trial->passed_start;
    if (!*inside)
        TRY(reach_soon(&trial->lane.context->code, site, start, inside));
    for (uint64_t back = 1; !*inside && back <= FIRST_TEST_REACH; back++) {
        const struct sass_instruction *earlier;
        TRY(code_instruction(&trial->lane.context->code, start - back * SASS_SIZE, &earlier));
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

struct error *polling_find(struct lane_context *context, struct polling *polling)
{
    struct trial trial;
    const struct lane_read *read;
    TRY(run_trial(&trial, context, (struct assumption){0}, &read));
    *polling = (struct polling){.voted = trial.lane.voted};
    if (!read || trial.least_depth > MOST_CALLS)
        return NULL;
    const uint64_t site = trial.sites[read - trial.lane.reads][trial.least_depth];
    bool inside;
    TRY(starts_in_loop(&trial, site, &inside));
    if (inside)
        *polling =
            (struct polling){cause_of(read), site, MOST_CALLS - trial.least_depth, .read = *read};
    return NULL;
}

struct error *polling_continues(struct lane_context *context, const struct polling *polling,
                                bool test_holds, bool *continues)
{
    struct trial trial;
    const struct lane_read *read;
    TRY(run_trial(&trial, context, (struct assumption){polling->read.test.instruction, test_holds},
                  &read));
    *continues = read && read->address == polling->read.address;
    return NULL;
}
