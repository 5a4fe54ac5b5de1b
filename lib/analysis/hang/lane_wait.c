#include "analysis/hang/lane_wait.h"

#include "analysis/hang/lookahead_operands.h"
#include "analysis/stack/barrier.h"

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[] = {"running",         "spin",    "mbarrier",
                                        "cluster_barrier", "barrier", "warp_sync"};
    return names[kind];
}

void wait_reader_release(struct wait_reader *reader)
{
    lane_context_release(&reader->context);
    loop_index_release(&reader->loops);
}

/* A lane stands at these, and not after them, while it waits for others of its warp. */
static struct error *read_partners(struct wait_reader *reader, const struct sass_instruction *next,
                                   uint32_t *partners)
{
    struct lookahead lane;
    struct lane_operand mask = {0};
    TRY(lookahead_start(&lane, &reader->context));
    const struct lane_operand guard = lookahead_condition(&lane, &next->guard);
    if (next->operation == OP_WARPSYNC && next->inputs[1].kind != SASS_ABSENT)
        TRY(lookahead_get(&lane, &next->inputs[1], &mask));
    *partners &= !guard.bits ? 0 : mask.known ? (uint32_t)mask.bits : UINT32_MAX;
    return NULL;
}

static struct error *read_barrier(struct wait_reader *reader, uint32_t elsewhere,
                                  struct lane_wait *wait)
{
    struct wait_cause *cause = &wait->polling.cause;
    const bool blocked = wait->position.after_barrier;
    const struct sass_instruction *at;
    TRY(code_instruction(&reader->context.code, wait->position.pc - (blocked ? SASS_SIZE : 0),
                         &at));
    if (!at)
        return NULL;
    if (at->operation == OP_CLUSTER_WAIT && (blocked || sass_always_holds(&at->guard))) {
        cause->kind = WAIT_CLUSTER_BARRIER;
    } else if (blocked) {
        cause->kind = WAIT_BARRIER;
        TRY(barrier_read(&reader->context.view.place, at, &cause->barrier));
    } else if (elsewhere && (at->operation == OP_WARPSYNC || at->operation == OP_BSYNC)) {
        wait->partners = elsewhere;
        TRY(read_partners(reader, at, &wait->partners));
        cause->kind = wait->partners ? WAIT_WARP_SYNC : WAIT_RUNNING;
    }
    return NULL;
}

static struct error *read_polling(struct wait_reader *reader, struct lane_wait *wait)
{
    struct polling *polling = &wait->polling;
    TRY(polling_find(&reader->context, polling));
    if (polling->cause.kind == WAIT_RUNNING)
        return NULL;
    wait->position = (struct position){polling->site, .first_call = polling->returns};
    return program_locate(reader->context.program, &reader->context.view.place, polling->site,
                          &wait->position.location);
}

static struct error *read_loop(struct wait_reader *reader, struct lane_wait *wait)
{
    uint64_t start;
    TRY(loop_index_find(&reader->loops, &reader->context.code, wait->position.pc, &start));
    wait->loop = start ? location_offset(wait->position.location, start) : 0;
    return NULL;
}

/* The driver speaks of a whole warp, which is taken to mean its active lanes. */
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
                             uint32_t elsewhere, struct lane_wait *wait)
{
    struct wait_cause *cause = &wait->polling.cause;
    *wait = (struct lane_wait){0};
    TRY(lane_context_focus(&reader->context, place));
    TRY(position_of_lane(reader->context.program, place, &wait->position));
    if (lane_has_stopped(place))
        return NULL;
    if (reader->context.code.module)
        TRY(read_barrier(reader, elsewhere, wait));
    if (reader->context.code.module && cause->kind == WAIT_RUNNING)
        TRY(read_polling(reader, wait));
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
