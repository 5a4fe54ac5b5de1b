#include "analysis/cause/explain.h"

#include "analysis/cause/inputs.h"
#include "analysis/cause/overflow.h"
#include "analysis/cause/replayed_access.h"

/* Without memory to look at, an index is called bad only if it leads this far. */
#define FURTHER_THAN_A_BUFFER GIB(64)
#define JUST_PAST_THE_END MIB(2)

/*
 * The driver reserves addresses for cudaMallocAsync pools and for expandable segments upwards from
 * 0x302000000, each time about as many as the GPU has memory. It leaves them out of a dump.
 */
#define POOLS_START GIB(8)
#define POOLS_END GIB(16384)

static struct error *set_capture(const struct dump *dump, struct cause_base *base)
{
    bool has_memory;
    TRY(dump_holds_memory(dump, &has_memory));
    base->capture = dump_region_at(dump, base->value) ? CAPTURE_PRESENT
                    : has_memory                      ? CAPTURE_ABSENT
                                                      : CAPTURE_UNKNOWN;
    return NULL;
}

static struct error *find_base(struct replay *replay, size_t pass, unsigned lane,
                               struct slice *slice, struct read_value *pointer, struct cause *cause)
{
    const struct pass_lane *given = &replay->passes.items[pass].of[lane];
    const struct sass_instruction *in;
    TRY(code_instruction(&replay->code, replay->target, &in));
    if (in->operation == OP_TENSOR_COPY) {
        TRY(tensor_map_read(replay, pass, &cause->tensor_map, &cause->base));
        return set_capture(replay->view.dump, &cause->base);
    }
    TRY(slice_of(&replay->warp.graph, given->operand, slice));
    if (cause->space == SPACE_GLOBAL)
        TRY(source_of_address(replay, slice, &cause->base, pointer));
    return set_capture(replay->view.dump, &cause->base);
}

struct error *explain_pointer(struct replay *replay, size_t pass, unsigned lane,
                              struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {0};
    struct read_value pointer;
    return find_base(replay, pass, lane, &slice, &pointer, cause);
}

/* Whether the access would have been in order without the index. */
static bool index_is_at_fault(const struct address_rules *rules, const struct cause *cause,
                              uint64_t distance)
{
    const uint64_t rest = (uint64_t)cause->offset - distance;
    if (!distance || !cause->has_offset)
        return false;
    if (cause->space != SPACE_GLOBAL)
        return lane_access_classify(rules, &(struct lane_access){.knowledge = KNOW_ADDRESS,
                                                                 cause->space,
                                                                 (uint32_t)rest}) != ADDRESS_BAD;
    /* An index that counts from 1, or from an origin, leads to before the base when it is 0. */
    const bool far = magnitude(distance) >= FURTHER_THAN_A_BUFFER;
    if (cause->base.capture == CAPTURE_PRESENT)
        return dump_region_at(rules->dump, cause->base.value + rest) ||
               (far && magnitude(rest) < JUST_PAST_THE_END);
    return far && magnitude(rest) < magnitude(distance);
}

static bool pointer_is_bad(const struct candidates *candidates, const struct cause *cause)
{
    const struct cause_base *base = &cause->base;
    const bool same_page =
        cause->has_offset && exception_is_illegal_address(candidates->rules->exception) &&
        (base->value + (uint64_t)cause->offset) / PAGE_BYTES == base->value / PAGE_BYTES;
    return same_page || address_is_impossible(base->value, candidates->rules->address_limit) ||
           (base->capture == CAPTURE_ABSENT && candidates->absent_is_unmapped);
}

enum verdict verdict_of_pointer(const struct candidates *candidates, const struct cause *cause)
{
    return exception_is_misalignment(candidates->rules->exception) ? VERDICT_MISALIGNED
           : !cause->base.value                                    ? VERDICT_NULL_POINTER
           : pointer_is_bad(candidates, cause)                     ? VERDICT_BAD_POINTER
                                                                   : VERDICT_NONE;
}

/*
 * A wrong index may overflow too. So where a loaded value has a part, the overflow is at fault only
 * if the dump holds the address that wider arithmetic gives.
 */
static bool overflowed(const struct slice *slice, const struct address_rules *rules, bool indexed,
                       struct cause *cause)
{
    if (!cause->has_offset || !cause->base.known ||
        !overflow_find(slice, cause->offset, &cause->unwrapped_offset))
        return false;
    return !indexed ||
           dump_region_at(rules->dump, cause->base.value + (uint64_t)cause->unwrapped_offset);
}

/* An address far past the end counts only if it is fully traced: else it may be a bad index. */
static bool runs_off_the_end(const struct slice *slice, const struct address_rules *rules,
                             const struct cause *cause)
{
    const struct region *region =
        cause->base.known ? dump_region_at(rules->dump, cause->base.value) : NULL;
    if (!cause->has_offset || cause->offset <= 0 || (!region && cause->space != SPACE_SHARED))
        return false;
    const bool traced = slice_is_known(slice) && !slice_has(slice, NODE_OPAQUE) &&
                        (slice_has(slice, NODE_LOADED) || !(slice->root.low.flags & VALUE_LOADED));
    return traced || (region && cause->base.value + (uint64_t)cause->offset - region_end(region) <
                                    JUST_PAST_THE_END);
}

static enum verdict choose_verdict(const struct slice *slice, const struct candidates *candidates,
                                   struct index index, struct cause *cause)
{
    const struct address_rules *rules = candidates->rules;
    const bool global = cause->space == SPACE_GLOBAL;
    if (exception_is_misalignment(rules->exception))
        return VERDICT_MISALIGNED;
    if (global && cause->base.known && !cause->base.value)
        return VERDICT_NULL_POINTER;
    if (overflowed(slice, rules, index.read.low, cause))
        return VERDICT_OVERFLOW;
    if (index_is_at_fault(rules, cause, index.distance))
        return VERDICT_BAD_INDEX;
    if (global && cause->base.known && pointer_is_bad(candidates, cause))
        return VERDICT_BAD_POINTER;
    return runs_off_the_end(slice, rules, cause) ? VERDICT_OVERRUN : VERDICT_NONE;
}

struct error *explain_access(struct trail *trail, const struct candidates *candidates,
                             const struct candidate *candidate, struct cause *cause)
{
    struct replay *replay = trail->replay;
    SCOPED(slice_release) struct slice slice = {.graph = &replay->warp.graph};
    trail_start(trail, candidate->pass, candidate->access.lane);
    TRY(find_base(replay, trail->pass, trail->lane, &slice, &trail->pointer, cause));
    cause->has_offset = candidate->access.knowledge == KNOW_ADDRESS &&
                        (cause->base.known || cause->space != SPACE_GLOBAL);
    cause->offset =
        cause->has_offset ? (int64_t)(candidate->access.address - cause->base.value) : 0;
    struct index index = inputs_find_index(&slice, trail->pointer);
    if (index.read.low && !read_value_is_known(index.read) && cause->has_offset)
        index.distance = candidate->access.address - read_value_try(&slice, index.read, 0);
    cause->verdict = choose_verdict(&slice, candidates, index, cause);
    const bool at_fault = cause->verdict == VERDICT_BAD_INDEX || cause->verdict == VERDICT_NONE ||
                          cause->verdict == VERDICT_MISALIGNED;
    cause->scale = index.scale;
    return inputs_list(trail, &slice, at_fault ? index.read : (struct read_value){0}, cause);
}

/* Slices the lane's operand in its last pass, which is the one in which it stopped. */
static struct error *slice_last_pass(struct trail *trail, unsigned lane, struct slice *slice)
{
    struct replay *replay = trail->replay;
    for (size_t pass = replay->passes.count; pass-- && !trail->has_root;)
        if (replay->passes.items[pass].lanes & lane_bit(lane))
            trail_start(trail, pass, lane);
    return slice_of(&replay->warp.graph, trail->root, slice);
}

struct error *explain_check(struct trail *trail, unsigned lane, struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {0};
    TRY(slice_last_pass(trail, lane, &slice));
    slice.is_condition = true;
    TRY(inputs_list(trail, &slice, inputs_find_failing(&slice), cause));
    if (cause->input_count) {
        cause->action = ACTION_CHECK;
        cause->verdict = VERDICT_FAILED_CHECK;
    }
    return NULL;
}

struct error *explain_jump(struct trail *trail, unsigned lane, struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {0};
    TRY(slice_last_pass(trail, lane, &slice));
    if (!slice.nodes.count)
        return NULL;
    TRY(source_of_address(trail->replay, &slice, &cause->base, &trail->pointer));
    TRY(inputs_list(trail, &slice, (struct read_value){0}, cause));
    const bool null = (trail->pointer.low && !cause->base.value) ||
                      (cause->input_count && cause->inputs[0].known && !cause->inputs[0].value);
    cause->base.known = pair_is_known(slice.root);
    cause->base.value = pair_bits(slice.root);
    /* A null function pointer does not jump to 0, so a verdict needs the target's origin. */
    const bool traced = cause->input_count ? cause->inputs[0].known : cause->base.location.text[0];
    cause->verdict = null                          ? VERDICT_NULL_POINTER
                     : cause->base.known && traced ? VERDICT_BAD_POINTER
                                                   : VERDICT_NONE;
    cause->action = cause->base.known || cause->input_count ? ACTION_JUMP : ACTION_NONE;
    return NULL;
}

static bool params_point_into_dump(const struct thread_view *view)
{
    const struct bytes params = buffer_bytes(&view->params.block);
    for (size_t at = 0; at + 8 <= params.size; at += 8)
        if (dump_region_at(view->dump, load_u64(params.data + at)))
            return true;
    return false;
}

/*
 * One pointer to absent memory is taken for the bug. If the warp used a second, it is more likely
 * that both are valid and that the driver left their memory out.
 */
struct error *absent_is_unmapped(struct replay *replay, bool *unmapped)
{
    struct cause target = {.space = SPACE_GLOBAL};
    *unmapped = replay->touched_dump || params_point_into_dump(&replay->view);
    if (!*unmapped || !replay->passes.count)
        return NULL;
    const size_t last = replay->passes.count - 1;
    TRY(explain_pointer(replay, last, first_lane(replay->passes.items[last].lanes), &target));
    *unmapped = target.base.value < POOLS_START || target.base.value >= POOLS_END;
    for (size_t i = 0; *unmapped && i < replay->absent_count; i++) {
        SCOPED(slice_release) struct slice slice = {0};
        struct cause_base base;
        struct read_value pointer;
        TRY(slice_of(&replay->warp.graph, replay->absent[i].address, &slice));
        TRY(source_of_address(replay, &slice, &base, &pointer));
        *unmapped = !base.known || base.value == target.base.value ||
                    dump_region_at(replay->view.dump, base.value);
    }
    return NULL;
}
