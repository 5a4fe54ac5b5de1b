#include "analysis/cause/candidates.h"

#include "analysis/cause/thresholds.h"

/* Finds a lane that certainly ran the instruction, with an address that must fault. */
static const struct lane_access *by_proof(const struct warp_accesses *warp)
{
    EACH_ACCESS (lane, warp)
        if (lane->certain && lane->validity == ADDRESS_BAD)
            return lane;
    return NULL;
}

/*
 * Drivers leave some valid memory out of a dump. So an address that the dump lacks counts as
 * invalid only if the dump holds the other memory that the kernel used.
 */
static const struct lane_access *by_absence(const struct candidates *candidates,
                                            const struct warp_accesses *warp)
{
    if (!candidates->rules->has_memory || !(candidates->any_good || candidates->absent_is_unmapped))
        return NULL;
    EACH_ACCESS (lane, warp)
        if (lane->certain && lane->knowledge == KNOW_ADDRESS && lane->space == SPACE_GLOBAL &&
            lane->validity != ADDRESS_GOOD)
            return lane;
    return NULL;
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/*
 * Whether some word of the kernel's parameters points less than `reach` bytes before the address.
 */
static bool follows_a_pointer(const struct candidates *candidates, const struct lane_access *lane,
                              uint64_t reach)
{
    const struct bytes params = candidates->params;
    const uint64_t uncertainty = lane_uncertainty(lane);
    for (size_t at = 0; at + 8 <= params.size; at += 8) {
        const uint64_t pointer = load_u64(params.data + at);
        if (address_is_plausible(pointer, candidates->rules->address_limit) &&
            lane->address + uncertainty - pointer < reach + uncertainty)
            return true;
    }
    return false;
}

/*
 * The distance from `middle` to the nearest lane that stands apart from the majority; 0 if no lane
 * does.
 */
static uint64_t outlier_distance(const struct warp_accesses *warp, uint64_t middle)
{
    uint64_t distances[WARP_LANES];
    for (size_t i = 0; i < warp->count; i++)
        distances[i] = distance(warp->lanes[i].address, middle);
    qsort(distances, warp->count, sizeof *distances, compare_numbers);
    for (size_t i = warp->count / 2 + 1; i < warp->count; i++) {
        /* If only the high words are known, neighbours across a 4 GiB boundary look far apart. */
        const bool partial = warp->lanes[0].knowledge == KNOW_HIGH_WORD;
        if (distances[i] >= (partial ? GIB(8) : OUTLIER_DISTANCE) &&
            distances[i] / OUTLIER_FACTOR >= distances[i - 1])
            return distances[i];
    }
    return 0;
}

/*
 * Finds an outlier, which needs no memory to check against: most lanes stay in a buffer that the
 * kernel was given, and a few lie far from that buffer and from every other.
 */
static const struct lane_access *by_distance(const struct candidates *candidates,
                                             const struct warp_accesses *warp)
{
    uint64_t addresses[WARP_LANES];
    struct lane_access middle = warp->lanes[0];
    for (size_t i = 0; i < warp->count; i++) {
        const struct lane_access *lane = &warp->lanes[i];
        if (lane->knowledge < KNOW_HIGH_WORD || lane->knowledge != middle.knowledge ||
            lane->space != SPACE_GLOBAL)
            return NULL;
        addresses[i] = lane->address;
    }
    qsort(addresses, warp->count, sizeof *addresses, compare_numbers);
    middle.address = addresses[warp->count / 2];
    const uint64_t least = outlier_distance(warp, middle.address);
    if (!least || !follows_a_pointer(candidates, &middle, LARGEST_BUFFER))
        return NULL;

    const struct lane_access *doubtful = NULL;
    size_t outliers = 0;
    EACH_ACCESS (lane, warp) {
        const uint64_t away = distance(lane->address, middle.address);
        if (away < least || lane->validity == ADDRESS_GOOD ||
            follows_a_pointer(candidates, lane, USUAL_BUFFER))
            continue;
        if (lane->certain)
            return lane;
        outliers++;
        doubtful = away < FURTHEST_INDEXED && lane->address >= GIB(4) ? lane : NULL;
    }
    return outliers == 1 ? doubtful : NULL;
}

static struct candidate candidate_of(const struct lane_access *lane, size_t pass)
{
    return lane ? (struct candidate){true, *lane, pass} : (struct candidate){0};
}

/*
 * If the dump holds none of the accessed memory, all of it may be valid memory that the driver left
 * out. So a later pass that is bad by proof or by distance is preferred to the first pass with an
 * absent address.
 */
static void find_faulting(struct candidates *candidates, const struct warp_accesses *warp,
                          size_t pass)
{
    const bool illegal = exception_is_illegal_address(candidates->rules->exception);
    const struct lane_access *faulting = by_proof(warp)
                                             ?: illegal ? by_distance(candidates, warp)
                                                        : NULL;
    if (faulting) {
        candidates->faulting = candidate_of(faulting, pass);
        candidates->settled = true;
    } else if (illegal && !candidates->stale && !candidates->faulting.found) {
        candidates->faulting = candidate_of(by_absence(candidates, warp), pass);
        candidates->settled = candidates->faulting.found && candidates->any_good;
    }
}

static void add_candidate(struct candidates *candidates, const struct lane_access *lane,
                          size_t pass)
{
    if (!candidates->count++) {
        candidates->first = candidate_of(lane, pass);
        candidates->low = candidates->high = lane->address;
    }
    candidates->any_unknown |= lane->knowledge != KNOW_ADDRESS;
    candidates->spaces_differ |= lane->space != candidates->first.access.space;
    candidates->low = min_u64(candidates->low, lane->address);
    candidates->high = max_u64(candidates->high, lane->address);
    if (lane->certain && !candidates->first_certain.found)
        candidates->first_certain = candidate_of(lane, pass);
    if (!candidates->last.found || candidates->last.pass != pass)
        candidates->last = candidate_of(lane, pass);
    if (lane->certain && lane->knowledge == KNOW_ADDRESS &&
        (!candidates->lowest_certain.found ||
         lane->address < candidates->lowest_certain.access.address))
        candidates->lowest_certain = candidate_of(lane, pass);
    if (lane->certain && lane->address == candidates->high)
        candidates->highest_certain = candidate_of(lane, pass);
}

void candidates_add(struct candidates *candidates, const struct warp_accesses *all, uint32_t lanes,
                    size_t pass)
{
    struct warp_accesses kept = {0};
    EACH_ACCESS (lane, all) {
        if (!(lanes >> lane->lane & 1))
            continue;
        kept.lanes[kept.count++] = *lane;
        candidates->any_good |= lane->validity == ADDRESS_GOOD && lane->certain;
        const bool beside_pointer =
            candidates->pointer && lane->knowledge == KNOW_ADDRESS &&
            lane->address / DEVICE_PAGE_BYTES == candidates->pointer / DEVICE_PAGE_BYTES;
        candidates->beside_pointer += beside_pointer;
        if (lane->validity != ADDRESS_GOOD && !beside_pointer)
            add_candidate(candidates, lane, pass);
    }
    if (!candidates->settled && kept.count)
        find_faulting(candidates, &kept, pass);
}

/* Whether the access that faulted must be among the candidates. */
static bool is_complete(const struct candidates *candidates)
{
    return !candidates->incomplete && !candidates->stale && !candidates->rules->needs_proof;
}

bool candidates_have_range(const struct candidates *candidates)
{
    return candidates->count && !candidates->any_unknown && !candidates->spaces_differ &&
           is_complete(candidates);
}

static bool lie_in_one(const struct candidates *candidates, uint64_t unit)
{
    return candidates_have_range(candidates) && candidates->low / unit == candidates->high / unit;
}

/*
 * Whether a pointer parameter lies within the candidates' range, on a later page than the lowest
 * candidate. The lower candidates may then lie before the start of its buffer.
 */
static bool may_start_before_a_buffer(const struct candidates *candidates)
{
    const struct bytes params = candidates->params;
    for (size_t at = 0; at + 8 <= params.size; at += 8) {
        const uint64_t pointer = load_u64(params.data + at);
        if (pointer / PAGE_BYTES > candidates->low / PAGE_BYTES && pointer <= candidates->high)
            return true;
    }
    return false;
}

/* If any access to the block's own shared memory is out of range, the highest access is. */
static bool runs_past_shared_memory(const struct candidates *candidates)
{
    return candidates->rules->exception == EXCEPTION_OUT_OF_RANGE &&
           candidates->first.access.space == SPACE_SHARED && lie_in_one(candidates, WINDOW_BYTES) &&
           candidates->highest_certain.access.address == candidates->high;
}

/*
 * Some candidate faulted, so if all of them touch one 4 KiB page, that page is the bad one. If they
 * only share a 2 MiB page, a buffer of host memory may end among them. Then only the highest
 * address is sure to be bad, unless they run off the start of a buffer instead.
 */
struct candidate candidates_find_faulting(const struct candidates *candidates)
{
    const bool global = candidates->first.access.space == SPACE_GLOBAL;
    if (candidates->faulting.found || !is_complete(candidates))
        return candidates->faulting;
    if (candidates->pointer &&
        (candidates->beside_pointer <= candidates->count || candidates->low < candidates->pointer))
        return (struct candidate){0};
    if (candidates->count == 1)
        return candidates->first;
    if (lie_in_one(candidates, global ? PAGE_BYTES : 1))
        return candidates->first_certain;
    if (runs_past_shared_memory(candidates))
        return candidates->highest_certain;
    if (global && exception_is_illegal_address(candidates->rules->exception) &&
        lie_in_one(candidates, DEVICE_PAGE_BYTES) && !may_start_before_a_buffer(candidates) &&
        candidates->highest_certain.access.address / PAGE_BYTES == candidates->high / PAGE_BYTES)
        return candidates->highest_certain;
    return (struct candidate){0};
}
