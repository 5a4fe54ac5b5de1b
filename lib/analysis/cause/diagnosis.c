#include "analysis/cause/diagnosis.h"

#include "analysis/cause/access_search.h"
#include "analysis/cause/explain.h"
#include "analysis/cause/plain_cause.h"
#include "analysis/cause/verdict.h"
#include "analysis/cause/witnesses.h"

const char *address_basis_name(enum address_basis basis)
{
    static const char *const names[] = {NULL, "registers", "replay"};
    return names[basis];
}

static bool is_raised_by_lanes(uint64_t exception)
{
    return exception == EXCEPTION_LANE_ILLEGAL_ADDRESS ||
           exception == EXCEPTION_LANE_STACK_OVERFLOW || exception == EXCEPTION_LANE_MISALIGNED ||
           exception == EXCEPTION_LANE_SYSCALL || exception == EXCEPTION_LANE_INVALID_ATOMIC ||
           exception == EXCEPTION_LANE_NONMIGRATABLE_ATOMIC || exception == EXCEPTION_ASSERT;
}

static bool is_recorded(const struct fault *fault)
{
    if (fault->kind != CRASH_TRAP)
        return is_raised_by_lanes(fault->exception);
    return fault->position.after_trap ||
           __builtin_popcountll(row_get(&fault->place.warp, WARP_ACTIVE_LANES)) == 1;
}

static enum action action_of(const struct sass_instruction *in)
{
    static const enum action actions[] = {[SASS_LOAD] = ACTION_LOAD,
                                          [SASS_STORE] = ACTION_STORE,
                                          [SASS_ATOMIC] = ACTION_ATOMIC,
                                          [SASS_PREFETCH] = ACTION_LOAD};
    const bool jumps =
        in->flow == SASS_CALL || in->flow == SASS_INDIRECT || in->flow == SASS_RETURN;
    return jumps ? ACTION_JUMP : actions[in->access.kind];
}

static struct error *describe_instruction(const struct sass_instruction *in,
                                          struct diagnosis *diagnosis)
{
    SCOPED(buffer_release) struct buffer text = {0};
    sass_print(in, &text);
    if (text.size && text.size < sizeof diagnosis->instruction)
        memcpy(diagnosis->instruction, text.data, text.size);
    diagnosis->action = action_of(in);
    diagnosis->size = in->access.size;
    return buffer_check(&text);
}

/* Runs the warp to the assert, trap or jump where its active lanes stopped, and explains that. */
static struct error *explain_stop(struct fault *fault, struct trail *trail)
{
    struct replay *replay = trail->replay;
    const struct place *place = &fault->place;
    const unsigned lane = row_get(&place->lane, LANE_ID) % WARP_LANES;
    const uint64_t calling =
        fault->kind == CRASH_ASSERT ? row_get(&place->warp, WARP_SYSCALL_LANES) : 0;
    replay->stopped_at_target =
        (lane_set)(calling ?: row_get(&place->warp, WARP_ACTIVE_LANES)) | lane_bit(lane);
    TRY(replay_run(replay, UINT32_MAX));
    if (replay->warp.graph.full && replay->outcome == REPLAY_AGREES)
        TRY(replay_run(replay, lane_bit(lane)));
    if (replay->outcome != REPLAY_AGREES || replay->unfollowed & lane_bit(lane) ||
        replay->warp.graph.full)
        return NULL;
    return replay->target_kind == TARGET_JUMP ? explain_jump(trail, lane, &fault->diagnosis.cause)
                                              : explain_check(trail, lane, &fault->diagnosis.cause);
}

static bool is_bad_jump(uint64_t exception)
{
    return exception == EXCEPTION_INVALID_PC || exception == EXCEPTION_MISALIGNED_PC;
}

/* Why the instruction's address cannot be searched for, or NULL if it can. */
static const char *reason_not_to_search(const struct fault *fault, const struct replay *replay,
                                        const struct sass_instruction *in)
{
    if (!replay->code.architecture)
        return "the instructions of this architecture are not known";
    if (!in)
        return "the dump lacks the code, or the function is too long";
    if (is_bad_jump(fault->exception))
        return "it is a jump that failed, not an access";
    if (!exception_is_about_an_address(fault->exception))
        return "this exception is not about an address";
    if (in->known != SASS_FULL)
        return "the operands of this instruction are not decoded";
    if (!in->access.kind || in->access.space == SASS_CONSTANT_BANK)
        return "the instruction at the error PC has no address in memory";
    return NULL;
}

/*
 * Runs the search. If that blames a pointer for being absent from the dump, but other accesses
 * through the pointer succeeded, the search runs again with the pointer taken as valid.
 */
static struct error *search_for_access(struct access_search *search)
{
    struct fault *fault = search->fault;
    const struct fault before = *fault;
    const struct cause *cause = &fault->diagnosis.cause;
    struct error *(*const run)(struct access_search *) =
        row_exists(&fault->place.lane) ? access_search_in_warp : access_search_in_grid;
    TRY(run(search));
    if (cause->verdict == VERDICT_BAD_POINTER && cause->base.capture == CAPTURE_ABSENT &&
        !address_is_impossible(cause->base.value, fault->address_limit))
        TRY(witnesses_clear_pointer(search->replay, &search->rules, cause->base.value,
                                    &search->rules.pointer_was_left_out));
    if (!search->rules.pointer_was_left_out)
        return NULL;
    *fault = before;
    *search->trail = (struct trail){search->replay};
    return run(search);
}

static struct error *diagnose_fault(struct fault *fault, struct trail *trail)
{
    struct replay *replay = trail->replay;
    struct diagnosis *diagnosis = &fault->diagnosis;
    struct access_search search = {fault, replay, trail};
    TRY(disassembly_instruction(&replay->code, replay->target, &search.instruction));
    if (search.instruction)
        TRY(describe_instruction(search.instruction, diagnosis));
    diagnosis->declined = reason_not_to_search(fault, replay, search.instruction);
    if (diagnosis->action == ACTION_JUMP && is_bad_jump(fault->exception) &&
        row_exists(&fault->place.lane)) {
        replay->target_kind = TARGET_JUMP;
        return explain_stop(fault, trail);
    }
    if (diagnosis->declined)
        return NULL;
    search.rules = (struct address_rules){replay->view.dump, fault->exception, fault->address_limit,
                                          diagnosis->size};
    search.rules.needs_proof =
        fault->exception == EXCEPTION_ILLEGAL_INSTRUCTION ||
        (search.instruction->second_access.kind && !exception_is_illegal_address(fault->exception));
    TRY(address_rules_read(&search.rules, &fault->place));
    TRY(search_for_access(&search));
    TRY(plain_cause_of_access(fault, replay, search.instruction));
    diagnosis->cause.memory_has_changed = replay->warp.memory.has_changed;
    verdict_conclude(&diagnosis->cause);
    return witnesses_hear(replay, &search.rules, &diagnosis->cause);
}

/* Whatever needs the graph behind the finished cause must run here, before the replay is closed. */
static struct error *follow_trail(const struct trail *trail, struct trail_visitor visitor)
{
    return visitor.visit ? visitor.visit(visitor.context, trail) : NULL;
}

/*
 * Recognises a wait that timed out. The awaited flag becomes the cause's only input, if the dump
 * shows the value that it had when the lane gave up.
 */
static struct error *explain_timeout(struct program *program, struct fault *fault)
{
    struct cause *cause = &fault->diagnosis.cause;
    struct timeout timeout;
    TRY(timeout_find(program, &fault->place, &fault->position, &timeout));
    if (!timeout_is_found(&timeout))
        return NULL;
    const struct wait_cause *wait = &timeout.cause;
    *cause = (struct cause){ACTION_CHECK, VERDICT_TIMEOUT, .timeout = timeout};
    if (wait->kind == WAIT_SPIN && wait->space && wait->flag.value.text[0] && !timeout.came_late)
        cause->inputs[cause->input_count++] = (struct cause_input){
            .location = timeout_location(&timeout),
            .space = wait->space,
            .address = wait->address,
            .size = timeout.size,
            .known = true,
            .value = (int64_t)wait->flag.bits,
        };
    return NULL;
}

struct error *fault_diagnose(struct program *program, struct trail_visitor visitor,
                             struct fault *fault)
{
    const struct position *at = &fault->position;
    const bool has_lane = row_exists(&fault->place.lane);
    const bool checked = has_lane && (fault->kind == CRASH_ASSERT || at->after_trap);
    if (has_lane)
        fault->basis = is_recorded(fault) ? BASIS_RECORDED : BASIS_WARP;
    if (fault->kind == CRASH_ASSERT)
        fault->diagnosis.cause = (struct cause){ACTION_CHECK, VERDICT_FAILED_CHECK};
    plain_cause_of_exception(fault);
    if (!(at->exact || checked) || !at->location->module) {
        if (fault->kind == CRASH_FAULT)
            fault->diagnosis.declined = at->exact ? "the dump lacks the code at the error PC"
                                                  : "the driver recorded no error PC";
        return NULL;
    }
    if (checked)
        TRY(error_ignore_malformed(explain_timeout(program, fault)));
    if (fault->diagnosis.cause.verdict == VERDICT_TIMEOUT)
        return NULL;
    OWNED(replay_close) struct replay *replay = NULL;
    TRY(replay_open(program, &fault->place, at->location->module,
                    at->pc - (checked ? SASS_SIZE : 0), checked ? TARGET_ASSERT : TARGET_ACCESS,
                    &replay));
    struct trail trail = {replay};
    struct error *error = checked ? explain_stop(fault, &trail) : diagnose_fault(fault, &trail);
    if (error && fault->kind == CRASH_FAULT && !fault->space)
        fault->diagnosis.declined = "a part of the dump that it depends on is damaged";
    return error_ignore_malformed(error ?: follow_trail(&trail, visitor));
}
