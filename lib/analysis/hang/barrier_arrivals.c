#include "analysis/hang/barrier_arrivals.h"

#include "analysis/hang/reachability.h"
#include "analysis/stack/barrier.h"

/* If a block has more waits than this, skip the search and count all other threads as missing. */
#define MOST_SEARCHED_WAITS 32

static void find_exited(struct block_waits *block)
{
    const bool whole = dump_has_all_threads(block->place->block.dump);
    block->exited = (struct thread_set){0};
    for (uint32_t thread = 0; whole && thread < block->size; thread += 32)
        block->exited.lanes[thread / 32] = UINT32_MAX >> (32 - min_u64(block->size - thread, 32));
    VECTOR_EACH (wait, &block->waits)
        for (size_t warp = 0; warp < BLOCK_WARPS; warp++)
            block->exited.lanes[warp] &= ~wait->threads.lanes[warp];
}

static bool same_barrier(const struct wait_cause *a, const struct wait_cause *b)
{
    return a->kind == b->kind &&
           (a->kind != WAIT_BARRIER || (a->barrier.has_number == b->barrier.has_number &&
                                        a->barrier.number == b->barrier.number));
}

/*
 * Whether the threads of `other` may be among those that the barrier awaits. A barrier for the
 * whole block awaits every thread. A barrier with a thread count does not say which threads it
 * awaits, so we take those whose code can still reach it.
 */
static struct error *may_come(const struct block_waits *block, struct disassembly *code,
                              struct map *answers, const struct wait_cause *cause,
                              const struct wait *other, bool *may)
{
    *may = true;
    if (cause->kind != WAIT_BARRIER || !cause->barrier.counted || !cause->barrier.has_number ||
        !code->module || block->waits.count > MOST_SEARCHED_WAITS)
        return NULL;
    const struct hash128 key = map_key((uintptr_t)code->module + cause->barrier.number, other->pc);
    size_t answer;
    if (map_get(answers, key, &answer)) {
        *may = answer;
        return NULL;
    }
    TRY(reach_may_meet(code, other->pc, barrier_may_arrive, cause->barrier.number, may));
    return map_put(answers, key, *may);
}

static struct error *find_missing(const struct block_waits *block, struct disassembly *code,
                                  struct map *answers, struct wait *wait)
{
    uint32_t arrived = 0;
    VECTOR_EACH (other, &block->waits) {
        bool may = false;
        if (same_barrier(&wait->cause, &other->cause))
            arrived += thread_set_count(&other->threads);
        else
            TRY(may_come(block, code, answers, &wait->cause, other, &may));
        for (size_t warp = 0; may && warp < BLOCK_WARPS; warp++)
            wait->missing.lanes[warp] |= other->threads.lanes[warp];
    }
    if (wait->cause.kind == WAIT_BARRIER) {
        struct barrier_state *barrier = &wait->cause.barrier;
        barrier->arrived = arrived;
        barrier->expected = barrier->counted ? barrier->expected : block->size;
    }
    return NULL;
}

struct error *barrier_arrivals_count(struct block_waits *block, struct disassembly *code,
                                     struct map *answers)
{
    find_exited(block);
    VECTOR_EACH (wait, &block->waits)
        if (wait->cause.kind == WAIT_BARRIER || wait->cause.kind == WAIT_CLUSTER_BARRIER)
            TRY(find_missing(block, code, answers, wait));
    return NULL;
}
