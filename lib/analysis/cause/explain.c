#include "analysis/cause/explain.h"

#include "analysis/cause/index.h"
#include "analysis/cause/inputs.h"
#include "analysis/cause/overflow.h"
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/spread.h"
#include "analysis/cause/thresholds.h"
#include "analysis/cause/verdict.h"

enum capture address_capture(const struct address_rules *rules, uint64_t address)
{
    return dump_region_at(rules->dump, address) ? CAPTURE_PRESENT
           : rules->has_memory                  ? CAPTURE_ABSENT
                                                : CAPTURE_UNKNOWN;
}

static struct error *find_base(struct replay *replay, size_t pass, unsigned lane,
                               struct slice *slice, struct read_value *pointer, struct cause *cause)
{
    const struct pass_lane *given = &replay->passes.items[pass].of[lane];
    const struct sass_instruction *in;
    TRY(disassembly_instruction(&replay->code, replay->target, &in));
    if (in->operation == OP_TENSOR_COPY)
        return tensor_map_read(replay, pass, &cause->tensor_map, &cause->base);
    TRY(slice_of(&replay->warp.graph, given->operand, slice));
    return cause->space == SPACE_GLOBAL ? source_of_address(replay, slice, &cause->base, pointer)
                                        : NULL;
}

struct error *explain_pointer(struct replay *replay, size_t pass, unsigned lane,
                              struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {0};
    struct read_value pointer;
    return find_base(replay, pass, lane, &slice, &pointer, cause);
}

/* Solves for an unknown index, puts its value into the graph, and measures the index again. */
static struct error *solve_index(struct trail *trail, struct slice *slice, uint64_t address,
                                 struct read_value *read, struct cause_index *index)
{
    struct replay *replay = trail->replay;
    struct graph *graph = &replay->warp.graph;
    int64_t value;
    if (!index_solve(slice, *read, address, &value))
        return NULL;
    graph_teach(graph, read->low->value, (uint32_t)value);
    if (read->high)
        graph_teach(graph, read->high->value, (uint32_t)((uint64_t)value >> 32));
    TRY(check_learn(&replay->check, &replay->warp));
    slice->root = graph_current_pair(graph, trail->root);
    *read = index_find_loaded(slice, trail->pointer, index);
    return NULL;
}

/* Splits the offset between a loaded index and the rest. */
static void place_index(const struct slice *slice, const struct lane_access *access,
                        struct read_value read, struct cause *cause)
{
    struct cause_index *index = &cause->index;
    const uint64_t at_zero = read_value_try(slice, read, 0);
    const bool by_value = index->known && cause->has_offset;
    index->has_rest = cause->base.known || cause->space != SPACE_GLOBAL;
    index->rest = (int64_t)(by_value ? (uint64_t)cause->offset - index->distance
                                     : at_zero - cause->base.value);
    if (index->known)
        return;
    if (cause->has_offset) {
        index->distance = access->address - at_zero;
        /* In 32 bits INT_MAX may lead to the same address as -1, but it is just as bad an index. */
        if (read_value_try(slice, read, UINT64_MAX) == access->address)
            index->likeness = LIKE_PADDING;
    } else if (access->knowledge == KNOW_HIGH_WORD &&
               magnitude(access->address - at_zero) > 2 * lane_uncertainty(access)) {
        index->distance = magnitude(access->address - at_zero) - 2 * lane_uncertainty(access);
    }
}

/*
 * A loaded value that is simply multiplied is the index. Otherwise a value that the kernel computed
 * is preferred. For example, the loads behind the result of an argmax are only the values that it
 * compared.
 */
static struct error *find_index(struct trail *trail, struct slice *slice,
                                const struct lane_access *access, struct cause *cause,
                                struct read_value *read)
{
    struct cause_index *index = &cause->index;
    *read = index_find_loaded(slice, trail->pointer, index);
    if (read->low && !index->known && cause->has_offset && cause->space == SPACE_GLOBAL)
        TRY(solve_index(trail, slice, access->address, read, index));
    if (read->low) {
        place_index(slice, access, *read, cause);
        TRY(source_of_table(trail->replay, *read, &index->table));
    }
    if (!cause->has_offset || index->scale || (index->likeness && index->likeness != LIKE_FLOAT))
        return NULL;
    if (cause->wrap.found ? index_find_wrapped(&cause->wrap, index)
                          : index_find_computed(slice, access->address, cause->offset, index))
        *read = (struct read_value){0};
    return NULL;
}

static bool is_traced(const struct slice *slice)
{
    return slice_is_known(slice) && !slice_has(slice, NODE_OPAQUE) &&
           (slice_has(slice, NODE_LOADED) || !(slice->root.low.flags & VALUE_LOADED));
}

static struct error *judge_access(struct trail *trail, const struct candidates *candidates,
                                  const struct candidate *candidate, struct slice *slice,
                                  struct read_value *index, struct cause *cause)
{
    const struct lane_access *access = &candidate->access;
    trail_start(trail, candidate->pass, access->lane);
    TRY(find_base(trail->replay, trail->pass, trail->lane, slice, &trail->pointer, cause));
    cause->base.capture = address_capture(candidates->rules, cause->base.value);
    cause->has_offset =
        access->knowledge == KNOW_ADDRESS && (cause->base.known || cause->space != SPACE_GLOBAL);
    cause->offset = cause->has_offset ? (int64_t)(access->address - cause->base.value) : 0;
    const bool is_relative = cause->has_offset && cause->base.known;
    if (is_relative)
        cause->wrap = overflow_find(slice, cause->offset);
    TRY(find_index(trail, slice, access, cause, index));
    if (is_relative && index->low)
        TRY(spread_count_lanes(trail, candidates->rules, *index, cause));
    verdict_choose(cause, candidates, is_traced(slice));
    return NULL;
}

struct error *explain_verdict(struct trail *trail, const struct candidates *candidates,
                              const struct candidate *candidate, struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {.graph = &trail->replay->warp.graph};
    struct read_value index;
    return judge_access(trail, candidates, candidate, &slice, &index, cause);
}

static bool blames_loaded_pointer(const struct trail *trail, const struct cause *cause)
{
    return (cause->verdict == VERDICT_BAD_POINTER || cause->verdict == VERDICT_NULL_POINTER) &&
           cause->base.loaded && trail->pointer.low && trail->pointer.low->kind == NODE_LOADED;
}

/*
 * The loaded value to list first, if any. The index of an overflow is valid, so it is listed first
 * only if a buffers file may yet blame it.
 */
static struct read_value value_at_fault(const struct trail *trail, struct read_value index,
                                        const struct cause *cause)
{
    const enum verdict verdict = cause->verdict;
    if (blames_loaded_pointer(trail, cause))
        return trail->pointer;
    return !verdict || verdict == VERDICT_BAD_INDEX || verdict == VERDICT_MISALIGNED || cause->open
               ? index
               : (struct read_value){0};
}

struct error *explain_access(struct trail *trail, const struct candidates *candidates,
                             const struct candidate *candidate, struct cause *cause)
{
    SCOPED(slice_release) struct slice slice = {.graph = &trail->replay->warp.graph};
    struct read_value index;
    TRY(judge_access(trail, candidates, candidate, &slice, &index, cause));
    TRY(inputs_list(trail, &slice, value_at_fault(trail, index, cause), cause));
    /* A pointer that was read outside its table is garbage, so the table's index is at fault. */
    if (cause->stray_input && blames_loaded_pointer(trail, cause)) {
        cause->verdict = VERDICT_BAD_INDEX;
        cause->index = (struct cause_index){0};
        cause->spread = (struct spread){0};
    }
    if (cause->verdict == VERDICT_BAD_INDEX && cause->has_offset && cause->base.known &&
        cause->blames_input && !cause->stray_input)
        TRY(spread_count_neighbours(trail, candidates->rules, cause));
    return NULL;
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
 * A single pointer to absent memory is taken to be the bug. If the warp used a second such pointer,
 * it is more likely that both are valid and that the driver left their memory out.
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
