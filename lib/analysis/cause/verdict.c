#include "analysis/cause/verdict.h"

#include "analysis/cause/thresholds.h"

static uint64_t address_of(const struct cause *cause)
{
    return cause->base.value + (uint64_t)cause->offset;
}

static bool is_in_pointers_page(const struct cause *cause)
{
    return cause->has_offset && address_of(cause) / PAGE_BYTES == cause->base.value / PAGE_BYTES;
}

static bool pointer_is_bad(const struct cause *cause, const struct candidates *candidates)
{
    const struct address_rules *rules = candidates->rules;
    return (is_in_pointers_page(cause) && exception_is_illegal_address(rules->exception)) ||
           address_is_impossible(cause->base.value, rules->address_limit) ||
           (cause->base.capture == CAPTURE_ABSENT && candidates->absent_is_unmapped);
}

enum verdict verdict_of_pointer(const struct cause *cause, const struct candidates *candidates)
{
    return exception_is_misalignment(candidates->rules->exception) ? VERDICT_MISALIGNED
           : !cause->base.value                                    ? VERDICT_NULL_POINTER
           : pointer_is_bad(cause, candidates)                     ? VERDICT_BAD_POINTER
                                                                   : VERDICT_NONE;
}

/* Whether the index is evidently garbage, wherever its buffer may end. */
static bool index_betrays_itself(const struct cause *cause)
{
    const struct cause_index *index = &cause->index;
    const struct spread *spread = &cause->spread;
    if (!cause->has_offset || is_in_pointers_page(cause))
        return false;
    switch (index->likeness) {
    case LIKE_PADDING:
        return (index->scale || cause->wrap.found || !index->known) &&
               (cause->offset < 0 || (int64_t)index->distance >= INT32_MAX);
    case LIKE_LIMIT:
    case LIKE_FILL:
        return index->scale;
    case LIKE_FLOAT:
        /*
         * A real index may look like a float too, in a table of a billion rows. But then the lanes
         * would not split into floats and small numbers.
         */
        return spread->bad_lanes && spread->bad_lanes < spread->lanes &&
               spread->alike_lanes == spread->bad_lanes;
    default:
        return false;
    }
}

/*
 * A pointer may point into the middle of its buffer, so a small negative index can be valid. One
 * that leads further back than a buffer is usually long is not.
 */
static bool leads_far_back(const struct cause *cause)
{
    const struct cause_index *index = &cause->index;
    return index->value < 0 && index->scale > 0 && index->rest >= 0 &&
           cause->offset <= -(int64_t)USUAL_BUFFER;
}

/* Whether the access would have been valid with an index of 0. */
static bool index_is_at_fault(const struct cause *cause, const struct address_rules *rules)
{
    const struct cause_index *index = &cause->index;
    const uint64_t rest = (uint64_t)index->rest, distance = magnitude(index->distance);
    if (cause->wrap.found && (index->likeness == LIKE_LIMIT || index->likeness == LIKE_FILL))
        return true;
    if (!distance || !index->has_rest)
        return false;
    if (cause->space != SPACE_GLOBAL)
        return lane_access_classify(rules, &(struct lane_access){.knowledge = KNOW_ADDRESS,
                                                                 cause->space,
                                                                 (uint32_t)rest}) != ADDRESS_BAD;
    /* Indexes may count from a large origin, which the rest of the offset then takes away. */
    if (distance >= LARGEST_BUFFER && magnitude(rest) < distance / 2)
        return true;
    if (cause->base.capture == CAPTURE_PRESENT)
        return dump_region_at(rules->dump, cause->base.value + rest);
    return leads_far_back(cause) || index_betrays_itself(cause);
}

/*
 * A bad index may overflow too. So the arithmetic is blamed only if the index is valid, or at least
 * looks valid.
 */
static bool overflow_is_at_fault(const struct cause *cause, const struct address_rules *rules)
{
    const struct cause_index *index = &cause->index;
    const struct wrap *wrap = &cause->wrap;
    if (!wrap->found || !index->origin)
        return wrap->found;
    if (index->likeness && index->likeness != LIKE_FLOAT)
        return false;
    if (cause->base.capture == CAPTURE_PRESENT)
        return dump_region_at(rules->dump, cause->base.value + (uint64_t)wrap->offset);
    return index->known && index->value >= 0 && index->value < LARGEST_USUAL_INDEX &&
           wrap->exact <= UINT32_MAX && (uint64_t)wrap->offset < LARGEST_BUFFER;
}

/*
 * An address far past the end is an overrun only if it is fully traced. Otherwise it may hide a bad
 * index.
 */
static bool runs_off_the_end(const struct cause *cause, const struct address_rules *rules,
                             bool traced)
{
    if (!cause->has_offset || cause->offset <= 0)
        return false;
    if (cause->space == SPACE_SHARED)
        return traced;
    const struct region *region =
        cause->base.known ? dump_region_at(rules->dump, cause->base.value) : NULL;
    return region && (traced || address_of(cause) - region_end(region) < JUST_PAST_THE_END);
}

static enum verdict first_that_applies(const struct cause *cause,
                                       const struct candidates *candidates, bool traced)
{
    const struct address_rules *rules = candidates->rules;
    if (exception_is_misalignment(rules->exception))
        return VERDICT_MISALIGNED;
    if (cause->base.known && !cause->base.value)
        return VERDICT_NULL_POINTER;
    if (overflow_is_at_fault(cause, rules))
        return VERDICT_OVERFLOW;
    if (index_is_at_fault(cause, rules))
        return VERDICT_BAD_INDEX;
    if (cause->base.known && pointer_is_bad(cause, candidates))
        return VERDICT_BAD_POINTER;
    return runs_off_the_end(cause, rules, traced) ? VERDICT_OVERRUN : VERDICT_NONE;
}

/* Whether the address, without its index, lies within the first `bytes` after the pointer. */
static bool rest_is_within(const struct cause *cause, uint64_t bytes)
{
    return cause->index.origin && cause->index.has_rest && (uint64_t)cause->index.rest < bytes;
}

static verdict_set open_verdicts(const struct cause *cause, bool traced)
{
    const struct cause_index *index = &cause->index;
    const bool backwards = cause->has_offset && cause->offset < 0;
    const bool may_go_backwards = backwards || (!cause->has_offset && !traced);
    if (cause->wrap.found)
        return verdict_bit(VERDICT_OVERFLOW) | verdict_bit(VERDICT_BAD_INDEX);
    verdict_set open = 0;
    if (cause->base.capture != CAPTURE_PRESENT)
        open |= verdict_bit(VERDICT_BAD_POINTER);
    if (index->origin || !traced || backwards)
        open |= verdict_bit(VERDICT_BAD_INDEX);
    if (!backwards && !rest_is_within(cause, PAGE_BYTES))
        open |= verdict_bit(VERDICT_OVERRUN);
    if (may_go_backwards && (!index->origin || index->may_wrap))
        open |= verdict_bit(VERDICT_OVERFLOW);
    return open;
}

void verdict_choose(struct cause *cause, const struct candidates *candidates, bool traced)
{
    cause->verdict = first_that_applies(cause, candidates, traced);
    /* Without memory, the index of an overflow is only presumed valid. A buffers file may know. */
    const bool presumed = cause->verdict == VERDICT_OVERFLOW && cause->index.origin &&
                          cause->base.capture != CAPTURE_PRESENT;
    const bool undecided = !cause->verdict && !candidates->rules->needs_proof;
    if (cause->base.known && (undecided || presumed))
        cause->open = open_verdicts(cause, traced);
}

void verdict_conclude(struct cause *cause)
{
    if (!cause->verdict && cause->open == verdict_bit(VERDICT_BAD_INDEX) && cause->index.origin)
        cause->verdict = VERDICT_BAD_INDEX;
}

static void keep_open(struct cause *cause, verdict_set kept, enum pointer_evidence evidence)
{
    if (!(cause->open & kept))
        return;
    cause->open &= kept;
    cause->evidence = evidence;
    const bool decided = __builtin_popcount(cause->open) == 1;
    cause->verdict = decided ? (enum verdict)__builtin_ctz(cause->open) : VERDICT_NONE;
}

void verdict_settle(struct cause *cause, enum pointer_evidence evidence, uint64_t valid_bytes)
{
    verdict_set closed = verdict_bit(VERDICT_BAD_POINTER);
    if (evidence >= POINTER_FAULTS_IN_OTHER_WARP) {
        /* The other verdicts stay open, so that a buffers file can overrule bad_pointer. */
        cause->verdict = VERDICT_BAD_POINTER;
        cause->evidence = evidence;
        return;
    }
    if (rest_is_within(cause, valid_bytes))
        closed |= verdict_bit(VERDICT_OVERRUN);
    keep_open(cause, ~closed, evidence);
}

static void settle_by_live_buffer(struct cause *cause, uint64_t bytes)
{
    const bool fits = (uint64_t)cause->wrap.offset < bytes;
    cause->buffer_bytes = bytes;
    if (cause->wrap.found)
        keep_open(cause, verdict_bit(fits ? VERDICT_OVERFLOW : VERDICT_BAD_INDEX),
                  POINTER_IN_LIVE_BUFFER);
    else if (cause->index.has_rest && cause->index.rest >= 0 && !rest_is_within(cause, bytes))
        keep_open(cause, verdict_bit(VERDICT_OVERRUN), POINTER_IN_LIVE_BUFFER);
    else
        verdict_settle(cause, POINTER_IN_LIVE_BUFFER, bytes);
}

/*
 * An allocator keeps freed memory mapped, so a freed buffer is at fault only if the bad address
 * lies in it. If the file puts the bad address in a live buffer, the file is out of date and is
 * ignored.
 */
void verdict_settle_by_buffers(struct cause *cause, const struct buffer_list *list)
{
    if (__builtin_popcount(cause->open) < 2)
        return;
    const struct gpu_buffer *buffer = buffer_list_at(list, cause->base.value).buffer;
    const struct gpu_buffer *accessed =
        cause->has_offset ? buffer_list_at(list, address_of(cause)).buffer : NULL;
    if (!buffer || (accessed && !gpu_buffer_is_freed(accessed)))
        return;
    const struct span span = gpu_buffer_span(buffer);
    if (!gpu_buffer_is_freed(buffer)) {
        if (cause->has_offset || (cause->index.origin && !cause->index.known))
            settle_by_live_buffer(cause, span.end - cause->base.value);
    } else if (cause->has_offset && span_holds(span, address_of(cause))) {
        keep_open(cause, verdict_bit(VERDICT_BAD_POINTER), POINTER_IN_FREED_BUFFER);
    }
}
