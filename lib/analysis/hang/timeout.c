/*
 * The lane is put back before the branch that sent it to its trap, and made to take the other side.
 * It had timed out if it then polls, and if that branch depends on the clock or a loop counter.
 */
#include "analysis/hang/timeout.h"

#include "analysis/hang/flag_words.h"
#include "analysis/hang/lookahead_operands.h"
#include "analysis/hang/polling.h"
#include "analysis/hang/reachability.h"
#include "analysis/hang/trap_gates.h"
#include "replay/replay.h"

/* In instructions: how far after the end of a loop its outcome may be checked. */
#define FURTHEST_CHECK 16

/* How many calls may lie between a loop and its trap. */
#define MOST_HELPERS 4

struct inquiry {
    struct lane_context context;
    uint64_t stop; /* the address of the trap, or of the call that reports the assert */
    struct listing *listing;
    struct trap_gates gates;
    bool in_kernel; /* the stop is in the kernel itself, and not in a function that it calls */
    bool guessed;   /* in some trial, a branch depended on a lost register */
    bool voted;     /* in some trial, other lanes might have kept this lane in its loop */
    /* The lane at the stop, with stand-ins for the registers it has lost. */
    struct lookahead stopped;
};

static void inquiry_release(struct inquiry *inquiry)
{
    lane_context_release(&inquiry->context);
}

/* A slot of a lookahead, as `struct effects` and the replay number it. */
struct register_name {
    bool uniform;
    size_t number;
};

static struct register_name name_of_slot(size_t slot)
{
    if (slot < SLOT_PREDICATE)
        return (struct register_name){slot >= SLOT_UNIFORM, slot % SLOT_UNIFORM};
    return (struct register_name){slot >= SLOT_UNIFORM_PREDICATE, FIRST_PREDICATE + slot % 8};
}

static bool effects_keep(const struct effects *effects, struct register_name name)
{
    return name.uniform ? effects_keep_uniform(effects, name.number)
                        : effects_keep_register(effects, name.number);
}

static void forget_registers(struct lookahead *lane, const struct effects *lost)
{
    for (uint32_t slot = 0; slot < LANE_SLOTS; slot++)
        if (!lane->slots[slot].known || !effects_keep(lost, name_of_slot(slot)))
            lane->slots[slot] = lane_stand_in(slot);
}

/*
 * Recovers lost registers. A replay from the kernel's entry gives their values at the lane's first
 * arrival at `branch`, and a register that no path round the loop writes still has that value.
 */
static struct error *restore_registers(struct inquiry *inquiry, uint64_t branch,
                                       struct lookahead *lane)
{
    const struct place *place = &inquiry->context.view.place;
    const unsigned own = row_get(&place->lane, LANE_ID) % WARP_LANES;
    OWNED(replay_close) struct replay *replay = NULL;
    struct paths round;
    bool arrived;
    TRY(replay_open(inquiry->context.program, place, inquiry->context.code.module, branch,
                    TARGET_ASSERT, &replay));
    TRY(replay_run_until(replay, own, &arrived));
    TRY(flow_paths(inquiry->listing, branch, branch, inquiry->stop, &round));
    for (size_t slot = 0; arrived && slot < LANE_SLOTS; slot++) {
        const struct register_name name = name_of_slot(slot);
        const struct value value = replay->warp.slots[name.uniform ? WHOLE_WARP : own][name.number];
        if (lane->slots[slot].sources && !(value.flags & (VALUE_UNKNOWN | VALUE_UNCHECKED)) &&
            effects_keep(&round.effects, name))
            lane->slots[slot] = (struct lane_value){value.bits, .known = true};
    }
    return NULL;
}

/* What the gate's condition depends on, in a lane that has been polling. */
static struct error *read_condition(struct inquiry *inquiry, const struct gate *gate,
                                    struct lookahead *lane, uint32_t *sources)
{
    const uint64_t address = gate->instruction->address;
    for (unsigned steps = 0; lane->pc != address && !lane->stopped && steps < MOST_PASS_STEPS;
         steps++)
        TRY(lookahead_step(lane));
    /* If the gate follows the loop, or only some passes reach it, jump to the code before it. */
    if (lane->pc != address)
        TRY(flow_straight_run(inquiry->listing, address, &lane->pc));
    while (lane->pc < address && !lane->stopped)
        TRY(lookahead_step(lane));
    *sources = lane->stopped ? 0 : lookahead_takes(lane, gate->instruction).sources;
    return NULL;
}

static bool reads_flag(const struct lookahead *lane, uint32_t sources, const struct lane_read *flag)
{
    for (size_t i = 0; i < lane->read_count; i++)
        if (sources >> i & 1 && lane->reads[i].address == flag->address)
            return true;
    return false;
}

/* A hypothesis about which loop a gate belongs to. */
struct theory {
    const struct gate *gate;
    struct held_branch way_back; /* the gate itself, or the back branch of the loop before it */
};

/*
 * Resumes the loop, and keeps the result only if the gate depends on the clock. A gate after a
 * bounded loop may test the flag again instead. That does not count for a blind lane: if memory
 * would have ended the loop, the check may have rejected the value that arrived.
 */
static struct error *try_resuming(struct inquiry *inquiry, const struct theory *theory,
                                  const struct lookahead *start, struct polling *polling)
{
    struct lookahead end;
    uint32_t sources = 0;
    TRY(polling_find_resumed(start, polling, &end));
    inquiry->guessed |= end.guessed;
    inquiry->voted |= end.voted;
    if (polling->goes_round && end.timed)
        TRY(read_condition(inquiry, theory->gate, &end, &sources));
    const bool follows_loop = theory->way_back.address != theory->gate->instruction->address;
    const bool checks_flag =
        follows_loop && !start->blind && reads_flag(&end, sources, &polling->read);
    if (!(sources & SOURCE_CLOCK) && !checks_flag)
        polling->cause.kind = WAIT_RUNNING;
    return NULL;
}

/* If the flag arrived after the lane gave up, memory ends the loop. So also try it blind. */
static struct error *find_wait(struct inquiry *inquiry, const struct theory *theory,
                               struct lookahead *start, struct polling *polling)
{
    start->blind = false;
    TRY(try_resuming(inquiry, theory, start, polling));
    if (polling->cause.kind != WAIT_RUNNING)
        return NULL;
    start->blind = true;
    return try_resuming(inquiry, theory, start, polling);
}

static struct error *put_back(const struct inquiry *inquiry, const struct theory *theory,
                              struct lookahead *lane)
{
    struct effects after_loop = {0};
    lookahead_copy(lane, &inquiry->stopped);
    lane->pc = theory->way_back.next;
    lane->is_resumed = true;
    VECTOR_EACH (gate, &inquiry->gates)
        lane->held[lane->held_count++] =
            (struct held_branch){gate->instruction->address, gate->other_side};
    lane->held[lane->held_count++] = theory->way_back;
    for (uint64_t address = theory->way_back.address; address < theory->gate->instruction->address;
         address += SASS_SIZE) {
        const struct sass_instruction *between;
        TRY(listing_instruction(inquiry->listing, address, &between));
        effects_include(&after_loop, between);
    }
    forget_registers(lane, &after_loop);
    return NULL;
}

static struct error *test_theory(struct inquiry *inquiry, const struct theory *theory,
                                 struct timeout *timeout)
{
    struct lookahead start;
    struct polling polling;
    TRY(put_back(inquiry, theory, &start) ?: find_wait(inquiry, theory, &start, &polling));
    /* A replay is costly. It is kept for a wait, and for a loop in which a branch was guessed. */
    bool may_wait = polling.cause.kind != WAIT_RUNNING;
    if (!may_wait && inquiry->guessed)
        TRY(reach_soon(&inquiry->context.code, start.pc, theory->way_back.address, &may_wait));
    if (may_wait && inquiry->in_kernel)
        TRY(restore_registers(inquiry, theory->way_back.address, &start)
                ?: find_wait(inquiry, theory, &start, &polling));
    if (polling.cause.kind == WAIT_RUNNING)
        return NULL;
    TRY(polling_explain(&start, &polling));
    const struct lane_read *read = &polling.read;
    *timeout = (struct timeout){
        .cause = polling.cause,
        .location = flag_location(&inquiry->context.view, &polling.cause),
        .size = (unsigned)min_u64(read->instruction->access.size,
                                  read->test_count ? 4U * read->test.words : UINT8_MAX),
        .came_late = start.blind && polling.cause.kind == WAIT_SPIN && polling.cause.space &&
                     polling.cause.flag.value.text[0],
    };
    return flag_variable(inquiry->context.program, &polling.cause, &timeout->variable);
}

/* Finds the backward branch of a loop that ends just before the gate; zeros if there is none. */
static struct error *find_loop_before(struct listing *listing, const struct gate *gate,
                                      struct held_branch *way_back)
{
    *way_back = (struct held_branch){0};
    for (uint64_t back = 1; back <= FURTHEST_CHECK; back++) {
        const uint64_t address = gate->instruction->address - back * SASS_SIZE;
        const struct sass_instruction *before = NULL;
        if (listing_holds(listing, address))
            TRY(listing_instruction(listing, address, &before));
        if (before && before->flow == SASS_NEXT)
            continue;
        if (before && before->flow == SASS_BRANCH && before->conditional &&
            before->target <= address && listing_holds(listing, before->target))
            *way_back = (struct held_branch){address, before->target};
        break;
    }
    return NULL;
}

static struct error *examine_gate(struct inquiry *inquiry, const struct gate *gate,
                                  struct timeout *timeout)
{
    struct theory theory = {gate, {gate->instruction->address, gate->other_side}};
    *timeout = (struct timeout){0};
    if (listing_holds(inquiry->listing, gate->other_side))
        TRY(test_theory(inquiry, &theory, timeout));
    if (timeout_is_found(timeout))
        return NULL;
    TRY(find_loop_before(inquiry->listing, gate, &theory.way_back));
    return theory.way_back.address ? test_theory(inquiry, &theory, timeout) : NULL;
}

static bool lets_pass(const struct gate *gate, struct lookahead *lane)
{
    const struct lane_operand taken = lookahead_takes(lane, gate->instruction);
    return taken.known && (taken.bits != 0) != gate->stops_if_taken;
}

/*
 * Whether a replay shows that the lane got past this gate. One such gate is the compiler's test of
 * whether a bounded loop runs at all, whose predicate the loop then overwrites.
 */
static struct error *was_passed(struct inquiry *inquiry, const struct gate *gate, bool *passed)
{
    struct lookahead lane;
    struct effects everything = {0};
    lookahead_copy(&lane, &inquiry->stopped);
    effects_include_everything(&everything);
    forget_registers(&lane, &everything);
    if (inquiry->in_kernel)
        TRY(restore_registers(inquiry, gate->instruction->address, &lane));
    *passed = lets_pass(gate, &lane);
    return NULL;
}

/* If gates wait on different flags, no flag is named. */
static void merge(struct timeout *timeout, const struct timeout *found)
{
    if (!timeout_is_found(timeout))
        *timeout = *found;
    else if (found->cause.kind != timeout->cause.kind ||
             found->cause.address != timeout->cause.address)
        *timeout = (struct timeout){.cause.kind = WAIT_SPIN};
}

/* The stop is a timeout only if every gate that may have sent the lane there ends a wait. */
static struct error *examine_gates(struct inquiry *inquiry, struct timeout *timeout)
{
    const struct gate *checks[COUNT_OF(inquiry->gates.items)];
    size_t check_count = 0;
    VECTOR_EACH (gate, &inquiry->gates) {
        struct timeout found;
        if (lets_pass(gate, &inquiry->stopped))
            continue;
        TRY(examine_gate(inquiry, gate, &found));
        if (timeout_is_found(&found))
            merge(timeout, &found);
        else
            checks[check_count++] = gate;
    }
    for (size_t i = 0; i < check_count && timeout_is_found(timeout); i++) {
        bool passed;
        TRY(was_passed(inquiry, checks[i], &passed));
        if (!passed)
            *timeout = (struct timeout){0};
    }
    return NULL;
}

/* Finds the gates of the instruction before `pc`. */
static struct error *find_gates(struct inquiry *inquiry, uint64_t pc)
{
    struct lane_context *context = &inquiry->context;
    const struct location *at;
    inquiry->stop = pc - SASS_SIZE;
    TRY(disassembly_listing(&context->code, inquiry->stop, &inquiry->listing));
    TRY(program_locate(context->program, &context->view.place, inquiry->stop, &at));
    inquiry->in_kernel = at->function == context->constants.kernel;
    return inquiry->listing ? trap_gates_find(inquiry->listing, inquiry->stop, &inquiry->gates)
                            : NULL;
}

/* If a function does nothing but stop, as __trap does with -G, its call counts as the stop. */
static struct error *find_gates_in_stack(struct inquiry *inquiry, const struct position *position)
{
    const struct row *lane = &inquiry->context.view.place.lane;
    struct table calls;
    TRY(find_gates(inquiry, position->pc) ?: table_open(lane->dump, lane, KIND_BACKTRACE, &calls));
    const uint64_t end = min_u64(calls.rows, position->first_call + MOST_HELPERS);
    for (uint32_t level = position->first_call;
         inquiry->listing && inquiry->gates.is_ungated && level < end; level++) {
        struct row call;
        TRY(table_read(&calls, level, &call));
        TRY(find_gates(inquiry, row_get(&call, CALL_RETURN_ADDRESS)));
    }
    return NULL;
}

static struct error *examine_lane(struct program *program, const struct place *place,
                                  const struct position *position, struct timeout *timeout,
                                  bool *voted)
{
    SCOPED(inquiry_release) struct inquiry inquiry = {.context.program = program};
    *timeout = (struct timeout){0};
    TRY(lane_context_focus(&inquiry.context, place));
    if (inquiry.context.code.module)
        TRY(find_gates_in_stack(&inquiry, position));
    if (!inquiry.gates.count)
        return NULL;
    TRY(lookahead_start(&inquiry.stopped, &inquiry.context));
    forget_registers(&inquiry.stopped, &inquiry.gates.lost);
    TRY(examine_gates(&inquiry, timeout));
    *voted = inquiry.voted;
    return NULL;
}

static void forget_flag(struct timeout *timeout)
{
    const struct wait_cause known = {WAIT_SPIN, .flag = timeout->cause.flag};
    *timeout = (struct timeout){known};
}

/*
 * Lanes that vote give up together. If this lane's flag has come, another lane's flag has not. If
 * the values are lost, nothing shows whose flag that is.
 */
struct error *timeout_find(struct program *program, const struct place *place,
                           const struct position *position, struct timeout *timeout)
{
    struct place other = *place;
    struct table lanes;
    bool voted = false;
    TRY(examine_lane(program, place, position, timeout, &voted));
    if (!voted || timeout->cause.kind != WAIT_SPIN)
        return NULL;
    if (!timeout->cause.flag.value.text[0] && !timeout->cause.flag.word_count)
        forget_flag(timeout);
    TRY(table_open(place->warp.dump, &place->warp, KIND_LANES, &lanes));
    for (uint32_t number = 0; timeout->came_late && number < min_u64(lanes.rows, WARP_LANES);
         number++) {
        struct timeout found = {0};
        TRY(table_read(&lanes, number, &other.lane));
        if (row_get(&other.lane, LANE_PC) == row_get(&place->lane, LANE_PC))
            TRY(examine_lane(program, &other, position, &found, &voted));
        if (found.cause.space && !found.came_late)
            *timeout = found;
    }
    return NULL;
}

struct short_text timeout_location(const struct timeout *timeout)
{
    const struct wait_cause *cause = &timeout->cause;
    if (cause->space == SPACE_SHARED)
        return short_printf("shared:0x%" PRIx64, cause->address);
    if (timeout->variable.text[0])
        return timeout->variable;
    return timeout->location.text[0] ? timeout->location
                                     : short_printf("0x%" PRIx64, cause->address);
}

void timeout_describe(const struct timeout *timeout, struct buffer *out)
{
    const struct wait_cause *cause = &timeout->cause;
    buffer_text(out, "gave up waiting on ");
    if (cause->kind == WAIT_MBARRIER) {
        buffer_text(out, "an mbarrier");
        mbarrier_print_state(out, cause);
        return;
    }
    flag_print_place(out, cause,
                     timeout->variable.text[0] ? timeout->variable.text : timeout->location.text);
    flag_print_state(out, &cause->flag);
    if (timeout->came_late)
        buffer_text(out, "; that came too late");
}
