#include "analysis/cause/access_search.h"

#include "analysis/cause/common_pointer.h"
#include "analysis/cause/explain.h"
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/verdict.h"

static struct error *move_to_lane(struct access_search *search, unsigned lane)
{
    struct fault *fault = search->fault;
    struct diagnosis *diagnosis = &fault->diagnosis;
    const struct warp *warp = &search->replay->warp;
    struct table lanes;
    struct row row = {0};
    if (row_exists(&fault->place.lane))
        TRY(table_open(warp->memory.view->dump, &fault->place.warp, KIND_LANES, &lanes)
                ?: table_find(&lanes, LANE_ID, lane, &row));
    if (row_exists(&row)) {
        fault->place.lane = row;
        return NULL;
    }
    diagnosis->thread_exited = warp_thread_index(warp, lane, diagnosis->thread);
    diagnosis->lane = lane;
    memcpy(diagnosis->block, warp->identity.block, sizeof diagnosis->block);
    return NULL;
}

struct error *access_search_set_access(struct access_search *search,
                                       const struct lane_access *access, enum address_basis basis)
{
    struct fault *fault = search->fault;
    struct warp_accesses *lanes = &fault->diagnosis.lanes;
    if (access->knowledge == KNOW_ADDRESS) {
        fault->space = access->space;
        fault->address = access->address;
        fault->diagnosis.basis = basis;
    }
    /* If one lane's address faults, so does every address in the same page. */
    for (struct lane_access *other = lanes->lanes; other < lanes->lanes + lanes->count; other++)
        if (other->validity == ADDRESS_UNDECIDED &&
            (other->lane == access->lane ||
             (fault->space == SPACE_GLOBAL && other->knowledge == KNOW_ADDRESS &&
              other->address / PAGE_BYTES == access->address / PAGE_BYTES)))
            other->validity = ADDRESS_BAD;
    if (fault->basis != BASIS_RECORDED)
        fault->basis = BASIS_INFERRED;
    return move_to_lane(search, access->lane);
}

static struct cause blank_cause(const struct access_search *search, enum address_space space)
{
    const struct diagnosis *diagnosis = &search->fault->diagnosis;
    return (struct cause){diagnosis->action, .space = space, .size = diagnosis->size};
}

struct error *access_search_explain(struct access_search *search,
                                    const struct candidates *candidates,
                                    const struct candidate *candidate)
{
    struct cause cause = blank_cause(search, candidate->access.space);
    TRY(explain_access(search->trail, candidates, candidate, &cause));
    if (cause.base.known || cause.input_count || cause.verdict)
        search->fault->diagnosis.cause = cause;
    return NULL;
}

struct error *access_search_set_pointer(struct access_search *search,
                                        const struct candidates *candidates,
                                        const struct lane_access *known)
{
    const struct fault *fault = search->fault;
    struct cause cause = blank_cause(search, candidates->first.access.space);
    /* If the instruction has two addresses, the bad one may be its second. */
    const bool unproved = search->rules.needs_proof && !fault->space;
    if (unproved && search->instruction->second_access.kind)
        return NULL;
    TRY(common_pointer_find(search->replay, candidates, &cause));
    if (!cause.base.known && known && fault->space == SPACE_GLOBAL)
        TRY(common_pointer_of_chain(search->replay, &search->rules, known->lane, known->address,
                                    &cause));
    if (!cause.base.known)
        return NULL;
    cause.tensor_map.has_coordinates = false;
    cause.has_offset = fault->space == SPACE_GLOBAL;
    cause.offset = cause.has_offset ? (int64_t)(fault->address - cause.base.value) : 0;
    cause.verdict = unproved ? VERDICT_NONE : verdict_of_pointer(&cause, candidates);
    if (!cause.verdict && !unproved)
        TRY(common_pointer_judge(search->replay, candidates, &cause));
    search->fault->diagnosis.cause = cause;
    return NULL;
}

/*
 * A generic address just past the window of shared memory looks global. If it was not computed from
 * a pointer, it is really an offset into shared memory that is too large.
 */
static void recognise_shared_offset(const struct access_search *search)
{
    struct fault *fault = search->fault;
    if (fault->exception != EXCEPTION_ILLEGAL_INSTRUCTION || fault->space != SPACE_GLOBAL ||
        fault->diagnosis.cause.base.known)
        return;
    fault->diagnosis.cause.space = fault->space = SPACE_SHARED;
    fault->address -= search->rules.windows.shared;
}

struct error *access_search_set_result(struct access_search *search,
                                       const struct candidates *candidates,
                                       const struct candidate *faulting)
{
    struct replay *replay = search->replay;
    const size_t passes = replay->passes.count;
    const bool by_one_thread = __builtin_popcount(replay->passes.items[faulting->pass].lanes) == 1;
    TRY(replayed_accesses_read(replay, &search->rules, faulting->pass,
                               &search->fault->diagnosis.lanes));
    TRY(access_search_set_access(search, &faulting->access, ADDRESS_BASIS_REPLAY));
    if (search->instruction->uniform && !by_one_thread)
        search->fault->basis = BASIS_WARP;
    /* A full graph has dropped the latest origins. Tracing only one lane leaves room for them. */
    if (replay->warp.graph.full && replay->check.present)
        TRY(replay_run(replay, lane_bit(faulting->access.lane)));
    if (replay->outcome == REPLAY_AGREES && replay->passes.count == passes)
        TRY(access_search_explain(search, candidates, faulting));
    recognise_shared_offset(search);
    return NULL;
}
