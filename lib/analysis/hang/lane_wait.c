#include "analysis/hang/lane_wait.h"

#include "analysis/hang/lookahead_operands.h"
#include "analysis/stack/barrier.h"

/* In instructions: how far before a BSYNC its BSSY is looked for. */
#define LONGEST_SPLIT 256

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[] = {"running", "spin",      "mbarrier",       "cluster_barrier",
                                        "barrier", "warp_sync", "grid_dependency"};
    return names[kind];
}

void wait_reader_release(struct wait_reader *reader)
{
    lane_context_release(&reader->context);
    loop_index_release(&reader->loops);
}

/*
 * Narrows `*partners` to the lanes that a WARPSYNC or BSYNC waits for. A waiting lane's PC is at
 * these instructions, not after them.
 */
static struct error *read_partners(struct lookahead *lane, const struct sass_instruction *next,
                                   uint32_t *partners)
{
    struct lane_operand mask = {0};
    const struct lane_operand guard = lookahead_condition(lane, &next->guard);
    if (next->operation == OP_WARPSYNC && next->inputs[1].kind != SASS_ABSENT)
        TRY(lookahead_get(lane, &next->inputs[1], &mask));
    *partners &= !guard.bits ? 0 : mask.known ? (uint32_t)mask.bits : UINT32_MAX;
    return NULL;
}

static struct error *read_barrier(struct wait_reader *reader, uint32_t elsewhere,
                                  struct lane_wait *wait)
{
    const struct place *place = &reader->context.view.place;
    struct wait_cause *cause = &wait->polling.cause;
    const bool blocked = wait->position.after_barrier;
    const struct sass_instruction *at;
    bool awaits_grid;
    TRY(disassembly_instruction(&reader->context.code,
                                wait->position.pc - (blocked ? SASS_SIZE : 0), &at));
    if (!at)
        return NULL;
    TRY(grid_dependency_blocks(place, at, &awaits_grid));
    if (awaits_grid) {
        cause->kind = WAIT_GRID_DEPENDENCY;
    } else if (at->operation == OP_CLUSTER_WAIT && (blocked || sass_always_holds(&at->guard))) {
        cause->kind = WAIT_CLUSTER_BARRIER;
    } else if (blocked) {
        cause->kind = WAIT_BARRIER;
        TRY(barrier_read(place, at, &cause->barrier));
    } else if (elsewhere && (at->operation == OP_WARPSYNC || at->operation == OP_BSYNC)) {
        wait->partners = elsewhere;
        TRY(lookahead_start(&reader->start, &reader->context));
        TRY(read_partners(&reader->start, at, &wait->partners));
        cause->kind = wait->partners ? WAIT_WARP_SYNC : WAIT_RUNNING;
    }
    return NULL;
}

/*
 * A BSYNC waits only for the lanes that ran its BSSY. The join is "open", and holds nobody up, if
 * no other lane stands between the two instructions or in a call that may have been made there.
 */
static struct error *join_is_open(struct disassembly *code, const struct warp_teams *teams,
                                  const struct team *own, bool *open)
{
    const struct sass_instruction *at;
    *open = false;
    TRY(disassembly_instruction(code, own->pc, &at));
    if (!at || at->operation != OP_BSYNC)
        return NULL;
    uint64_t split = own->pc;
    while (at && !*open && own->pc - split < (uint64_t)LONGEST_SPLIT * SASS_SIZE) {
        split -= SASS_SIZE;
        TRY(disassembly_instruction(code, split, &at));
        *open = at && at->operation == OP_BSSY && at->inputs[1].value == own->pc + SASS_SIZE;
    }
    VECTOR_EACH (other, teams)
        *open &=
            other->call_depth <= own->call_depth && (other->pc <= split || other->pc >= own->pc);
    return NULL;
}

/* A lane at a BSYNC counts as polling only if that BSYNC runs in each pass of the polling loop. */
static struct error *read_polling(struct wait_reader *reader, struct lane_wait *wait)
{
    struct lane_context *context = &reader->context;
    struct polling polling;
    TRY(lookahead_start(&reader->start, context) ?: polling_find(&reader->start, &polling));
    wait->polling.voted = polling.voted;
    wait->polling.is_unproved = polling.is_unproved;
    if (polling.cause.kind == WAIT_RUNNING || (wait->partners && !polling.goes_round))
        return NULL;
    *wait = (struct lane_wait){polling, {polling.site, .first_call = polling.returns}};
    return program_locate(context->program, &context->view.place, polling.site,
                          &wait->position.location);
}

static struct error *read_code(struct wait_reader *reader, const struct warp_teams *teams,
                               const struct team *own, uint32_t elsewhere, struct lane_wait *wait)
{
    TRY(read_barrier(reader, elsewhere, wait));
    bool may_poll = wait->polling.cause.kind == WAIT_RUNNING;
    if (wait->polling.cause.kind == WAIT_WARP_SYNC)
        TRY(join_is_open(&reader->context.code, teams, own, &may_poll));
    return may_poll ? read_polling(reader, wait) : NULL;
}

static struct error *read_loop(struct wait_reader *reader, struct lane_wait *wait)
{
    uint64_t start;
    TRY(loop_index_find(&reader->loops, &reader->context.code, wait->position.pc, &start));
    wait->loop = start ? location_offset(wait->position.location, start) : 0;
    return NULL;
}

/* The driver records one barrier scope for a whole warp. We apply it to the active lanes only. */
static enum wait_kind recorded_kind(const struct place *place)
{
    switch (lane_is_active(place) ? row_get(&place->warp, WARP_BARRIER_SCOPE) : SCOPE_NONE) {
    case SCOPE_WARP:
        return WAIT_WARP_SYNC;
    case SCOPE_WARP_GROUP:
    case SCOPE_BLOCK:
        return WAIT_BARRIER;
    case SCOPE_CLUSTER:
        return WAIT_CLUSTER_BARRIER;
    default:
        return WAIT_RUNNING;
    }
}

struct error *lane_wait_read(struct wait_reader *reader, const struct place *place,
                             const struct warp_teams *teams, const struct team *own,
                             struct lane_wait *wait)
{
    struct wait_cause *cause = &wait->polling.cause;
    uint32_t elsewhere = 0;
    VECTOR_EACH (other, teams)
        elsewhere |= other->lanes & ~own->lanes;
    *wait = (struct lane_wait){0};
    TRY(lane_context_focus(&reader->context, place));
    TRY(position_of_lane(reader->context.program, place, &wait->position));
    if (lane_has_stopped(place))
        return NULL;
    if (reader->context.code.module)
        TRY(read_code(reader, teams, own, elsewhere, wait));
    if (cause->kind != WAIT_RUNNING)
        return NULL;
    cause->kind = recorded_kind(place);
    if (cause->kind == WAIT_WARP_SYNC)
        wait->partners = elsewhere;
    if (cause->kind == WAIT_BARRIER)
        cause->barrier.counted = true;
    return reader->context.code.module && cause->kind == WAIT_RUNNING ? read_loop(reader, wait)
                                                                      : NULL;
}
