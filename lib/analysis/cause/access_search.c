#include "analysis/cause/access_search.h"

#include "analysis/cause/explain.h"
#include "analysis/cause/recorded_access.h"
#include "analysis/cause/replayed_access.h"

/*
 * To see whether a long loop kept to one pointer, this many evenly spread passes are compared,
 * and as many at its end, in case pointers take turns. Only their first and last lanes are
 * compared, except in the very last pass.
 */
#define MOST_COMPARED_PASSES 16

static void keep_lanes(struct warp_accesses *warp, lane_set lanes)
{
    size_t kept = 0;
    EACH_ACCESS (access, warp)
        if (lanes & lane_bit(access->lane))
            warp->lanes[kept++] = *access;
    warp->count = kept;
}

static struct candidates no_candidates(const struct access_search *search)
{
    return (struct candidates){&search->rules, buffer_bytes(&search->replay->view.params.block)};
}

static struct error *add_passes(struct access_search *search, lane_set lanes,
                                struct candidates *candidates)
{
    struct replay *replay = search->replay;
    for (size_t pass = 0; pass < replay->passes.count && !candidates->settled; pass++) {
        struct warp_accesses warp;
        TRY(replayed_accesses_read(replay, &search->rules, pass, &warp));
        keep_lanes(&warp, lanes);
        candidates_add(candidates, &warp, pass);
    }
    return NULL;
}

struct error *access_search_collect(struct access_search *search, lane_set lanes,
                                    struct candidates *candidates)
{
    struct replay *replay = search->replay;
    *candidates = no_candidates(search);
    candidates->incomplete = replay->unfollowed & lanes || !replay->check.present;
    EACH_LANE_IN (lane, lanes & replay->check.present)
        candidates->incomplete |= replay->check.lanes[lane].open_ended;
    return absent_is_unmapped(replay, &candidates->absent_is_unmapped)
               ?: add_passes(search, lanes, candidates);
}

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

static struct error *set_faulting_access(struct access_search *search,
                                         const struct lane_access *access, enum address_basis basis)
{
    struct fault *fault = search->fault;
    struct warp_accesses *lanes = &fault->diagnosis.lanes;
    if (access->knowledge == KNOW_ADDRESS) {
        fault->space = access->space;
        fault->address = access->address;
        fault->diagnosis.basis = basis;
    }
    /* What faults for one lane faults for all that touch the same page. */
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

static struct error *explain_candidate(struct access_search *search,
                                       const struct candidates *candidates,
                                       const struct candidate *candidate)
{
    struct cause cause = blank_cause(search, candidate->access.space);
    TRY(explain_access(search->trail, candidates, candidate, &cause));
    if (cause.base.known || cause.input_count || cause.verdict)
        search->fault->diagnosis.cause = cause;
    return NULL;
}

static struct error *compare_pointers(struct access_search *search, size_t pass,
                                      struct cause *common)
{
    struct warp_accesses warp;
    TRY(replayed_accesses_read(search->replay, &search->rules, pass, &warp));
    EACH_ACCESS (access, &warp) {
        struct cause cause = blank_cause(search, access->space);
        const bool outermost = access == warp.lanes || access == &warp.lanes[warp.count - 1];
        if (access->validity == ADDRESS_GOOD || !common->base.known ||
            (!outermost && pass + 1 < search->replay->passes.count))
            continue;
        TRY(explain_pointer(search->replay, pass, access->lane, &cause));
        common->base.known = cause.base.known && cause.base.value == common->base.value;
    }
    return NULL;
}

static struct error *find_common_pointer(struct access_search *search,
                                         const struct candidates *candidates, struct cause *common)
{
    const struct candidate *first = &candidates->first;
    const size_t end = search->replay->passes.count;
    *common = blank_cause(search, first->access.space);
    if (!first->found)
        return NULL;
    TRY(explain_pointer(search->replay, first->pass, first->access.lane, common));
    for (size_t pass = first->pass; pass < end; pass++)
        if (pass % (end / MOST_COMPARED_PASSES + 1) == 0 || end - pass <= MOST_COMPARED_PASSES)
            TRY(compare_pointers(search, pass, common));
    return NULL;
}

struct error *access_search_set_pointer(struct access_search *search,
                                        const struct candidates *candidates)
{
    const struct fault *fault = search->fault;
    struct cause cause;
    /* Of an instruction with two addresses, it may be the other one that is bad. */
    const bool unproved = search->rules.needs_proof && !fault->space;
    if (unproved && search->instruction->second_access.kind)
        return NULL;
    TRY(find_common_pointer(search, candidates, &cause));
    if (!cause.base.known)
        return NULL;
    cause.tensor_map.has_coordinates = false;
    cause.has_offset = fault->space == SPACE_GLOBAL;
    cause.offset = cause.has_offset ? (int64_t)(fault->address - cause.base.value) : 0;
    cause.verdict = unproved ? VERDICT_NONE : verdict_of_pointer(candidates, &cause);
    search->fault->diagnosis.cause = cause;
    return NULL;
}

static const char *reason_to_decline(const struct access_search *search,
                                     const struct candidates *candidates)
{
    const struct replay *replay = search->replay;
    if (replay->outcome == REPLAY_NO_LAUNCH)
        return "the dump lacks a launch that fits the code, and the registers do not show it";
    if (replay->outcome == REPLAY_TOO_LONG)
        return "the warp had run for longer than a replay may take";
    if (replay->outcome == REPLAY_DIFFERS)
        return "the replay does not match the recorded registers";
    if (!replay->passes.count || (candidates->incomplete && !candidates->any_unknown))
        return "the way to the instruction depends on values that the replay does not know";
    if (candidates->any_unknown && !replay->view.dump->regions.count)
        return "it depends on values that a dump without memory lacks";
    if (candidates->any_unknown)
        return "it depends on values that the dump lacks, or that have changed since they were read";
    if (search->rules.needs_proof)
        return "no address is shown to be bad, and the exception may have another cause";
    return candidates->count ? "it is one of several, and the dump does not show which are bad"
                             : "every address that the replay finds is in order";
}

/* Explains the lane's access if it has only one candidate, and else only its pointer. */
static struct error *explain_lane(struct access_search *search, const struct lane_access *access)
{
    struct candidates own;
    TRY(access_search_collect(search, lane_bit(access->lane), &own));
    const struct lane_access *replayed = &own.first.access;
    const bool same = replayed->knowledge != KNOW_ADDRESS || access->knowledge != KNOW_ADDRESS ||
                      replayed->address == access->address;
    if (own.count != 1 || own.incomplete || !same)
        return access_search_set_pointer(search, &own);
    if (access->knowledge == KNOW_ADDRESS)
        own.first.access = *access;
    return explain_candidate(search, &own, &own.first);
}

static struct error *find_in_registers(struct access_search *search, lane_set lanes,
                                       struct candidate *faulting)
{
    struct candidates candidates = no_candidates(search);
    struct diagnosis *diagnosis = &search->fault->diagnosis;
    struct warp_accesses warp, kept;
    TRY(recorded_accesses_read(search->replay, &candidates, &warp));
    kept = warp;
    keep_lanes(&kept, lanes);
    candidates_add(&candidates, &kept, 0);
    *faulting = lanes == UINT32_MAX ? candidates_find_faulting(&candidates) : candidates.first;
    if (faulting->found || !diagnosis->lanes.count)
        diagnosis->lanes = warp;
    return NULL;
}

/* Looks again, now that it is known which pointer all the candidates share. */
static struct error *find_by_pointer(struct access_search *search, const struct candidates *all,
                                     struct candidate *faulting)
{
    struct candidates candidates = no_candidates(search);
    struct cause common;
    if (!candidates_have_range(all) || !exception_is_illegal_address(search->rules.exception))
        return NULL;
    TRY(find_common_pointer(search, all, &common));
    candidates.pointer = common.base.known ? common.base.value : 0;
    TRY(add_passes(search, UINT32_MAX, &candidates));
    *faulting = candidates_find_faulting(&candidates);
    return NULL;
}

/*
 * A generic address just past shared memory's window looks global. If it was computed from no
 * pointer, it is an offset into shared memory that is too large.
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
    TRY(set_faulting_access(search, &faulting->access, ADDRESS_BASIS_REPLAY));
    if (search->instruction->uniform && !by_one_thread)
        search->fault->basis = BASIS_WARP;
    /* A full graph has dropped the latest origins. Tracing only one lane leaves room for them. */
    if (replay->warp.graph.full && replay->check.present)
        TRY(replay_run(replay, lane_bit(faulting->access.lane)));
    if (replay->outcome == REPLAY_AGREES && replay->passes.count == passes)
        TRY(explain_candidate(search, candidates, faulting));
    recognise_shared_offset(search);
    return NULL;
}

struct error *access_search_in_warp(struct access_search *search)
{
    struct fault *fault = search->fault;
    struct diagnosis *diagnosis = &fault->diagnosis;
    const lane_set lanes = fault->basis == BASIS_RECORDED
                               ? lane_bit(row_get(&fault->place.lane, LANE_ID) % WARP_LANES)
                               : UINT32_MAX;
    struct candidates candidates = no_candidates(search);
    TRY(replay_run(search->replay, UINT32_MAX));
    const bool agrees = search->replay->outcome == REPLAY_AGREES;
    if (agrees)
        TRY(access_search_collect(search, lanes, &candidates));
    struct candidate replayed = candidates_find_faulting(&candidates);
    if (!replayed.found)
        TRY(find_by_pointer(search, &candidates, &replayed));
    if (replayed.found && replayed.access.knowledge == KNOW_ADDRESS)
        return access_search_set_result(search, &candidates, &replayed);

    struct candidate faulting = {0};
    if (agrees && search->replay->passes.count)
        TRY(replayed_accesses_read(search->replay, &search->rules, search->replay->passes.count - 1,
                                   &diagnosis->lanes));
    if (fault->exception != EXCEPTION_ILLEGAL_INSTRUCTION)
        TRY(find_in_registers(search, lanes, &faulting));
    faulting = faulting.found ? faulting : replayed;
    if (faulting.found)
        TRY(set_faulting_access(search, &faulting.access, ADDRESS_BASIS_REGISTERS));
    if (!fault->space) {
        diagnosis->declined = reason_to_decline(search, &candidates);
        diagnosis->has_range = candidates_have_range(&candidates);
        diagnosis->low = candidates.low;
        diagnosis->high = candidates.high;
    }
    if (!agrees)
        return NULL;
    return faulting.found ? explain_lane(search, &faulting.access)
                          : access_search_set_pointer(search, &candidates);
}
