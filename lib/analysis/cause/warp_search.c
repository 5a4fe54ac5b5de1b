/*
 * Finds the bad access of a warp that the dump holds. Each rule looks at the evidence and returns a
 * finding, without changing the fault. choose_finding picks one of them.
 */
#include "analysis/cause/access_search.h"

#include "analysis/cause/common_pointer.h"
#include "analysis/cause/explain.h"
#include "analysis/cause/recorded_access.h"
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/thresholds.h"

/* The evidence that the rules examine. */
struct evidence {
    struct replay *replay;
    const struct address_rules *rules;
    lane_set lanes;             /* the lanes that may have faulted */
    struct candidates replayed; /* empty unless the replay agrees with the registers */
    struct candidates recorded; /* the accesses that the registers still show */
    struct warp_accesses recorded_lanes;
};

struct finding {
    struct candidate candidate; /* it may name a thread, and not its address */
    enum address_basis basis;
};

static bool has_address(const struct finding *finding)
{
    return finding->candidate.found && finding->candidate.access.knowledge == KNOW_ADDRESS;
}

static struct error *replay_warp(struct evidence *evidence)
{
    struct replay *replay = evidence->replay;
    evidence->replayed = candidates_none(replay, evidence->rules);
    TRY(replay_run(replay, UINT32_MAX));
    return replay->outcome == REPLAY_AGREES
               ? candidates_collect(replay, evidence->rules, evidence->lanes, 0,
                                    &evidence->replayed)
               : NULL;
}

/*
 * The warp did fault. So if the dump's memory leads to no bad address, the warp must have read
 * something else.
 */
static bool memory_explains_nothing(const struct evidence *evidence)
{
    const struct candidates *replayed = &evidence->replayed;
    return !replayed->count && replayed->any_good && !replayed->incomplete &&
           !evidence->rules->needs_proof;
}

/*
 * Whether the dump's memory leads to a different bad address from the address in the lane's
 * registers. The replay's check misses this in a chain of pointers, where everything after a bad
 * load is unknown.
 */
static bool memory_leads_elsewhere(const struct evidence *evidence)
{
    const struct candidate *replayed = &evidence->replayed.faulting;
    const struct lane_access *recorded = &evidence->recorded.faulting.access;
    if (!replayed->found || recorded->knowledge != KNOW_ADDRESS ||
        recorded->lane != replayed->access.lane || recorded->address == replayed->access.address)
        return false;
    VECTOR_EACH (pass, &evidence->replay->passes)
        if (pair_is_known(pass->of[recorded->lane].operand) &&
            pair_bits(pass->of[recorded->lane].operand) == recorded->address)
            return false;
    return evidence->replay->passes.items[replayed->pass].of[recorded->lane].operand.low.flags &
               VALUE_LOADED &&
           !evidence->recorded.stale;
}

static struct error *gather_evidence(struct evidence *evidence)
{
    struct replay *replay = evidence->replay;
    struct memory *memory = &replay->warp.memory;
    evidence->recorded = candidates_none(replay, evidence->rules);
    if (evidence->rules->exception != EXCEPTION_ILLEGAL_INSTRUCTION)
        TRY(recorded_accesses_read(replay, &evidence->recorded, &evidence->recorded_lanes));
    candidates_add(&evidence->recorded, &evidence->recorded_lanes, evidence->lanes, 0);
    TRY(replay_warp(evidence));
    if (!memory->chunks_read || memory->ignores_dump ||
        !(memory_explains_nothing(evidence) || memory_leads_elsewhere(evidence)))
        return NULL;
    memory->has_changed = memory->ignores_dump = true;
    return replay_warp(evidence);
}

static struct error *by_replay(const struct evidence *evidence, struct finding *finding)
{
    *finding =
        (struct finding){candidates_find_faulting(&evidence->replayed), ADDRESS_BASIS_REPLAY};
    return NULL;
}

/* If all the candidates share a pointer, collects them again with that pointer known. */
static struct error *by_pointer(const struct evidence *evidence, struct finding *finding)
{
    struct cause common = {.space = evidence->replayed.first.access.space};
    struct candidates candidates;
    if (candidates_have_range(&evidence->replayed) &&
        exception_is_illegal_address(evidence->rules->exception))
        TRY(common_pointer_find(evidence->replay, &evidence->replayed, &common));
    if (!common.base.known)
        return NULL;
    TRY(candidates_collect(evidence->replay, evidence->rules, UINT32_MAX, common.base.value,
                           &candidates));
    *finding = (struct finding){candidates_find_faulting(&candidates), ADDRESS_BASIS_REPLAY};
    return NULL;
}

static struct error *by_registers(const struct evidence *evidence, struct finding *finding)
{
    const struct candidates *recorded = &evidence->recorded;
    *finding = (struct finding){evidence->lanes == UINT32_MAX ? candidates_find_faulting(recorded)
                                                              : recorded->first,
                                ADDRESS_BASIS_REGISTERS};
    return NULL;
}

/* An offset that wraps may land just beside the pointer, where memory is often mapped. */
static bool is_evidently_bad(const struct cause *cause)
{
    return cause->has_offset && (cause->verdict == VERDICT_BAD_INDEX ||
                                 (cause->verdict == VERDICT_OVERFLOW &&
                                  magnitude((uint64_t)cause->offset) >= DEVICE_PAGE_BYTES));
}

/*
 * Picks the lowest or the highest access, if its index or its arithmetic is evidently wrong. That
 * holds whatever the warp's other accesses were, so they need not be known.
 */
static struct error *by_index(const struct evidence *evidence, struct finding *finding)
{
    const struct candidates *all = &evidence->replayed;
    const struct candidate *ends[] = {&all->lowest_certain, &all->highest_certain};
    if (!exception_is_illegal_address(evidence->rules->exception))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(ends) && !has_address(finding); i++) {
        struct cause supposed = {.space = SPACE_GLOBAL};
        if (ends[i]->found && ends[i]->access.space == SPACE_GLOBAL)
            TRY(explain_verdict(&(struct trail){evidence->replay}, all, ends[i], &supposed));
        if (is_evidently_bad(&supposed) &&
            (supposed.offset < 0) == (ends[i] == &all->lowest_certain))
            *finding = (struct finding){*ends[i], ADDRESS_BASIS_REPLAY};
    }
    return NULL;
}

/* The first finding with an address wins. If none has one, the last that names a thread does. */
static struct error *choose_finding(const struct evidence *evidence, struct finding *chosen)
{
    static struct error *(*const rules[])(const struct evidence *, struct finding *) = {
        by_replay, by_pointer, by_registers, by_index};
    *chosen = (struct finding){0};
    for (size_t i = 0; i < COUNT_OF(rules) && !has_address(chosen); i++) {
        struct finding finding = {0};
        TRY(rules[i](evidence, &finding));
        if (finding.candidate.found)
            *chosen = finding;
    }
    return NULL;
}

static const char *reason_to_decline(const struct evidence *evidence)
{
    const struct replay *replay = evidence->replay;
    const struct candidates *candidates = &evidence->replayed;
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
    if (candidates->any_unknown && replay->warp.memory.has_changed)
        return "it depends on values that have changed since they were read";
    if (candidates->any_unknown)
        return "it depends on values that the dump lacks, or that have changed since they were read";
    if (evidence->rules->needs_proof)
        return "no address is shown to be bad, and the exception may have another cause";
    return candidates->count ? "it is one of several, and the dump does not show which are bad"
                             : "every address that the replay finds is in order";
}

/* Explains the lane's access if it has only one candidate, and else only its pointer. */
static struct error *explain_lane(struct access_search *search, const struct lane_access *access)
{
    struct candidates own;
    TRY(candidates_collect(search->replay, &search->rules, lane_bit(access->lane), 0, &own));
    const struct lane_access *replayed = &own.first.access;
    const bool same = replayed->knowledge != KNOW_ADDRESS || access->knowledge != KNOW_ADDRESS ||
                      replayed->address == access->address;
    if (own.count != 1 || own.incomplete || !same)
        return access_search_set_pointer(search, &own, access);
    if (access->knowledge >= replayed->knowledge)
        own.first.access = *access;
    return access_search_explain(search, &own, &own.first);
}

/* Reports what is known of a fault whose address the replay has not found. */
static struct error *report_partial(struct access_search *search, const struct evidence *evidence,
                                    const struct finding *finding)
{
    struct replay *replay = search->replay;
    struct diagnosis *diagnosis = &search->fault->diagnosis;
    const bool agrees = replay->outcome == REPLAY_AGREES, found = finding->candidate.found;
    if (agrees && replay->passes.count)
        TRY(replayed_accesses_read(replay, &search->rules, replay->passes.count - 1,
                                   &diagnosis->lanes));
    if (finding->basis == ADDRESS_BASIS_REGISTERS || !diagnosis->lanes.count)
        diagnosis->lanes = evidence->recorded_lanes;
    if (found)
        TRY(access_search_set_access(search, &finding->candidate.access, finding->basis));
    if (!search->fault->space) {
        diagnosis->declined = reason_to_decline(evidence);
        diagnosis->has_range = candidates_have_range(&evidence->replayed);
        diagnosis->low = evidence->replayed.low;
        diagnosis->high = evidence->replayed.high;
    }
    if (!agrees)
        return NULL;
    return found ? explain_lane(search, &finding->candidate.access)
                 : access_search_set_pointer(search, &evidence->replayed, NULL);
}

struct error *access_search_in_warp(struct access_search *search)
{
    const struct fault *fault = search->fault;
    const lane_set recorded = lane_bit(row_get(&fault->place.lane, LANE_ID) % WARP_LANES);
    struct evidence evidence = {search->replay, &search->rules,
                                fault->basis == BASIS_RECORDED ? recorded : UINT32_MAX};
    struct finding finding;
    TRY(gather_evidence(&evidence) ?: choose_finding(&evidence, &finding));
    return has_address(&finding) && finding.basis == ADDRESS_BASIS_REPLAY
               ? access_search_set_result(search, &evidence.replayed, &finding.candidate)
               : report_partial(search, &evidence, &finding);
}
