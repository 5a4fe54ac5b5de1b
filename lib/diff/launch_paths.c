#include "diff/launch_paths.h"

#define MOST_PATHS 1024 /* the limit on waiting paths, and on remembered loops */
#define MOST_CALLS 32
#define MOST_UNROLLED_PASSES 256
#define COPY_WORK 8 /* copying or joining a path takes about as long as this many instructions */

struct path {
    uint64_t pc;
    unsigned depth; /* of calls */
    struct value general[REGISTER_SLOTS], uniform[REGISTER_SLOTS];
    struct register_marks marks;
};

/* The target of a backward branch. */
struct loop {
    struct path last; /* the path's state when it last arrived here */
    unsigned passes_to_unroll;
};

/*
 * The deepest path with the lowest address always runs first, so paths meet again where the code
 * joins. It also means that all paths in a callee come from one call, and share `returns`.
 */
struct follower {
    struct path_request *request;
    struct warp *warp;
    struct path running; /* while it runs, its registers are in `warp` */
    VECTOR(struct path) waiting;
    VECTOR(struct loop) loops;
    uint64_t returns[MOST_CALLS];
    bool lost;
};

static void follower_release(struct follower *follower)
{
    free(follower->waiting.items);
    free(follower->loops.items);
}

static void charge(struct follower *follower, uint64_t work)
{
    follower->request->work_left -= min_u64(work, follower->request->work_left);
    follower->lost |= !follower->request->work_left;
}

static bool values_agree(struct value a, struct value b)
{
    return value_is_known(a) == value_is_known(b) && a.bits == b.bits;
}

static void join(struct path *path, const struct path *other)
{
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++) {
        if (!values_agree(path->general[slot], other->general[slot]))
            path->general[slot] = UNKNOWN_VALUE;
        if (!values_agree(path->uniform[slot], other->uniform[slot]))
            path->uniform[slot] = UNKNOWN_VALUE;
        path->marks.general[slot] |= other->marks.general[slot];
        path->marks.uniform[slot] |= other->marks.uniform[slot];
        uint16_t *origins = path->marks.origins[slot];
        for (size_t byte = 0; byte < COUNT_OF(path->marks.origins[slot]); byte++)
            origins[byte] = origins_join(origins[byte], other->marks.origins[slot][byte]);
    }
}

static bool paths_agree(const struct path *a, const struct path *b)
{
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++)
        if (!values_agree(a->general[slot], b->general[slot]) ||
            !values_agree(a->uniform[slot], b->uniform[slot]))
            return false;
    return memcmp(&a->marks, &b->marks, sizeof a->marks) == 0;
}

static bool same_place(const struct path *a, const struct path *b)
{
    return a->pc == b->pc && a->depth == b->depth;
}

static struct error *queue(struct follower *follower, const struct path *path)
{
    charge(follower, COPY_WORK);
    VECTOR_EACH (other, &follower->waiting) {
        if (same_place(other, path)) {
            join(other, path);
            return NULL;
        }
    }
    follower->lost |= follower->waiting.count == MOST_PATHS;
    return VECTOR_PUSH(&follower->waiting, *path);
}

/* A copy of the running path, which is to go on at `pc`. */
static struct path branch_off(const struct follower *follower, uint64_t pc)
{
    struct path path = {pc, follower->running.depth, .marks = follower->running.marks};
    memcpy(path.general, follower->warp->slots[0], sizeof path.general);
    memcpy(path.uniform, follower->warp->slots[WHOLE_WARP], sizeof path.uniform);
    return path;
}

/* Only a loop that reads constants by index gains from being followed pass by pass. */
static struct error *has_indexed_constant(struct follower *follower, uint64_t from, uint64_t to,
                                          bool *has)
{
    *has = false;
    for (uint64_t pc = from; pc < to && !*has && !follower->lost; pc += SASS_SIZE) {
        const struct sass_instruction *in;
        TRY(disassembly_instruction(&follower->request->replay->code, pc, &in));
        charge(follower, 1);
        *has = in && in->inputs[0].kind == SASS_CONSTANT &&
               (in->inputs[0].number != SASS_ZERO || in->inputs[0].uniform != SASS_ZERO);
    }
    return NULL;
}

/*
 * Queues a loop's next pass. Unless the loop is being unrolled, values that change between passes
 * become unknown. The loop ends at a fixed point, when a pass changes nothing.
 */
static struct error *queue_next_pass(struct follower *follower, struct path *path, bool certain)
{
    VECTOR_EACH (loop, &follower->loops) {
        if (!same_place(&loop->last, path))
            continue;
        if (certain && loop->passes_to_unroll)
            loop->passes_to_unroll--;
        else
            join(path, &loop->last);
        if (paths_agree(path, &loop->last))
            return NULL;
        loop->last = *path;
        return queue(follower, path);
    }
    bool unroll;
    TRY(has_indexed_constant(follower, path->pc, follower->running.pc, &unroll));
    follower->lost |= follower->loops.count == MOST_PATHS;
    TRY(VECTOR_PUSH(&follower->loops, (struct loop){*path, unroll ? MOST_UNROLLED_PASSES : 0}));
    return queue(follower, path);
}

static struct error *call(struct follower *follower, struct value_pair target)
{
    struct listing *callee = NULL;
    const uint64_t next = follower->running.pc + SASS_SIZE;
    if (pair_is_known(target))
        TRY(disassembly_listing(&follower->request->replay->code, pair_bits(target), &callee));
    struct path path = branch_off(follower, callee ? pair_bits(target) : next);
    if (!callee) {
        for (size_t slot = 0; slot < REGISTER_SLOTS; slot++)
            if (!register_survives_calls(slot))
                path.general[slot] = UNKNOWN_VALUE;
        return queue(follower, &path);
    }
    follower->lost |= path.depth == MOST_CALLS;
    follower->returns[path.depth++ % MOST_CALLS] = next;
    /* What the loops of an earlier call have seen says nothing about this one. */
    for (size_t i = follower->loops.count; i--;)
        if (follower->loops.items[i].last.depth >= path.depth)
            follower->loops.items[i] = follower->loops.items[--follower->loops.count];
    return queue(follower, &path);
}

static struct error *jump(struct follower *follower, const struct step *step, bool certain)
{
    const struct sass_instruction *in = step->instruction;
    struct value_pair target;
    if (in->flow == SASS_EXIT || in->operation == OP_BPT)
        return NULL;
    TRY(step_jump_target(step, 0, &target));
    if (in->flow == SASS_CALL)
        return call(follower, target);
    struct path path = branch_off(follower, pair_bits(target));
    if (in->flow == SASS_RETURN && path.depth) {
        path.depth--;
        path.pc = pair_is_known(target) ? path.pc : follower->returns[path.depth];
        return queue(follower, &path);
    }
    follower->lost |= !pair_is_known(target);
    return path.pc <= in->address ? queue_next_pass(follower, &path, certain)
                                  : queue(follower, &path);
}

static struct value condition_of(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    const struct tracer tracer = step_tracer(step, 0);
    const struct value own =
        value_and(tracer, step->warp->guards[0], warp_predicate(step->warp, 0, in->inputs));
    if (in->operation != OP_BRA)
        return own;
    const bool by_divergence = sass_has(in, MOD_DIV) || sass_has(in, MOD_CONV);
    return value_and(tracer, own,
                     by_divergence ? UNKNOWN_VALUE : warp_predicate(step->warp, 0, &in->inputs[2]));
}

/* Whether the result is the same for all followed threads, whatever memory holds. */
static bool is_predictable(const struct follower *follower, const struct sass_instruction *in)
{
    const unsigned special = in->inputs[0].number;
    switch (in->operation) {
    case OP_S2R:
        return special == SR_ZERO || special == SR_SWINHI ||
               (follower->request->block && special >= SR_CTAID_X && special <= SR_CTAID_Z);
    case OP_SHFL:
    case OP_VOTE:
    case OP_MATCH:
    case OP_REDUX:
    case OP_ELECT:
        return false;
    default:
        return !in->access.kind || in->operation == OP_LDC;
    }
}

/* `*goes_on` tells whether the running path may come to the next instruction. */
static struct error *run_instruction(struct follower *follower, const struct sass_instruction *in,
                                     bool *goes_on)
{
    struct step step;
    step_prepare(&step, follower->warp, in, lane_bit(0));
    *goes_on = true;
    if (!step.lanes)
        return NULL;
    TRY(follower->request->visit(follower->request->context, &step, &follower->running.marks));
    if (in->flow != SASS_NEXT || in->operation == OP_BPT) {
        const struct value taken = condition_of(&step);
        *goes_on = !value_is_known(taken) || !taken.bits;
        return !value_is_known(taken) || taken.bits ? jump(follower, &step, !*goes_on) : NULL;
    }
    if (is_predictable(follower, in))
        return step_execute(&step);
    struct effects effects = {0};
    effects_include(&effects, in);
    warp_forget(follower->warp, step.lanes, &effects);
    return NULL;
}

static struct path *first_waiting(const struct follower *follower)
{
    struct path *first = NULL;
    VECTOR_EACH (path, &follower->waiting)
        if (!first || path->depth > first->depth ||
            (path->depth == first->depth && path->pc < first->pc))
            first = path;
    return first;
}

/* Runs a path until it ends, branches or catches up with a waiting path. */
static struct error *run_path(struct follower *follower)
{
    struct path *running = &follower->running;
    memcpy(follower->warp->slots[0], running->general, sizeof running->general);
    memcpy(follower->warp->slots[WHOLE_WARP], running->uniform, sizeof running->uniform);
    const struct path *rival = first_waiting(follower);
    const uint64_t rival_pc = rival && rival->depth == running->depth ? rival->pc : UINT64_MAX;
    for (;; running->pc += SASS_SIZE) {
        const struct sass_instruction *in;
        bool goes_on = false;
        TRY(disassembly_instruction(&follower->request->replay->code, running->pc, &in));
        charge(follower, 1);
        follower->lost |= !in;
        if (!follower->lost)
            TRY(run_instruction(follower, in, &goes_on));
        if (!goes_on)
            return NULL;
        if (in->flow != SASS_NEXT || running->pc + SASS_SIZE >= rival_pc) {
            const struct path rest = branch_off(follower, running->pc + SASS_SIZE);
            return queue(follower, &rest);
        }
    }
}

struct error *launch_paths_follow(struct path_request *request, bool *complete)
{
    struct warp *warp = &request->replay->warp;
    SCOPED(follower_release) struct follower follower = {request, warp};
    warp_reset(warp, lane_bit(0));
    warp->graph.traced = 0;
    if (request->block)
        memcpy(warp->identity.block, request->block, sizeof warp->identity.block);
    const struct path entry = branch_off(&follower, request->replay->kernel->address);
    TRY(queue(&follower, &entry));
    for (struct path *next; !follower.lost && (next = first_waiting(&follower));) {
        follower.running = *next;
        *next = follower.waiting.items[--follower.waiting.count];
        TRY(run_path(&follower));
    }
    *complete = !follower.lost;
    return NULL;
}
