#include "analysis/stack/stack.h"

static struct error *stack_add(stack *frames, const struct location *location, uint64_t pc)
{
    VECTOR_EACH (frame, &location->frames)
        TRY(VECTOR_PUSH(frames, (struct stack_frame){*frame, pc, location_offset(location, pc)}));
    return NULL;
}

/*
 * The driver's backtrace starts from the lane's own PC, which may have left the function of the
 * error PC. Then only the calls above that function belong on the stack.
 */
static struct error *lane_has_moved(struct program *program, const struct place *place,
                                    const struct position *start, bool *moved)
{
    const struct location *own = start->location;
    if (start->exact)
        TRY(program_locate(program, place, row_get(&place->lane, LANE_PC), &own));
    *moved = own->function != start->location->function && start->location->function;
    return NULL;
}

struct error *stack_read_from(struct program *program, const struct place *place,
                              const struct position *start, stack *frames)
{
    frames->count = 0;
    TRY(stack_add(frames, start->location, start->pc));
    if (!row_get(&place->lane, LANE_CALL_DEPTH))
        return NULL;
    bool moved;
    struct table calls;
    TRY(lane_has_moved(program, place, start, &moved));
    TRY(table_open(place->lane.dump, &place->lane, KIND_BACKTRACE, &calls));
    const bool asserting = row_get(&place->lane, LANE_EXCEPTION) == EXCEPTION_ASSERT;
    for (uint32_t level = start->first_call; level < calls.rows && frames->count < LIMIT_CALL_DEPTH;
         level++) {
        struct row call;
        const struct location *caller;
        TRY(table_read(&calls, level, &call));
        const uint64_t pc = row_get(&call, CALL_RETURN_ADDRESS);
        if (!pc)
            break;
        TRY(program_locate(program, place, pc - 1, &caller));
        const bool same = caller->function && caller->function == start->location->function;
        /* After an assert in an optimised callee, the driver lists the callee as its own caller. */
        if (asserting && same && level == start->first_call)
            break;
        if (!moved)
            TRY(stack_add(frames, caller, pc));
        moved &= !same;
    }
    return NULL;
}

struct error *stack_read(struct program *program, const struct place *place, stack *frames)
{
    struct position position;
    TRY(position_of_lane(program, place, &position));
    return stack_read_from(program, place, &position, frames);
}

struct grouping {
    struct program *program;
    struct grid_index grids;
    stack_groups *groups;
    stack frames;
    struct map by_address; /* spares most lanes the hashing of names */
    struct map by_source;
    uint64_t kept_frames;
};

static void grouping_release(struct grouping *grouping)
{
    grid_index_release(&grouping->grids);
    free(grouping->frames.items);
    map_release(&grouping->by_address);
    map_release(&grouping->by_source);
}

static struct hash128 address_key(const struct location *kernel, const struct location *innermost,
                                  const stack *frames)
{
    struct hash128 key = map_key((uintptr_t)kernel, (uintptr_t)innermost);
    VECTOR_EACH (frame, frames)
        if (!frame->source.inlined)
            key = hash128_chain_number(key, frame->pc);
    return key;
}

/* Spinning threads stand at any instruction of a line, so use offsets only if there is no line. */
static struct hash128 source_key(const char *kernel, const stack *frames)
{
    struct hash128 key = hash128_chain_text(map_key(0, 0), kernel);
    VECTOR_EACH (frame, frames) {
        key = hash128_chain_text(key, frame->source.function);
        key = hash128_chain_text(key, frame->source.file);
        key = hash128_chain_number(key, frame->source.line ?: frame->offset);
    }
    return key;
}

static struct error *start_group(struct grouping *grouping, const struct place *place,
                                 const char *kernel)
{
    grouping->kept_frames += grouping->frames.capacity + 4;
    if (grouping->kept_frames > LIMIT_GROUPED_FRAMES)
        return error_new(ERROR_LIMIT, "its threads have more different stacks than can be held");
    struct stack_group group = {.kernel = kernel,
                                .frames = grouping->frames,
                                .device = (uint32_t)row_get(&place->device, DEVICE_ID)};
    row_triple(&place->block, BLOCK_INDEX, group.block);
    row_triple(&place->lane, LANE_THREAD, group.thread);
    TRY(VECTOR_PUSH(grouping->groups, group));
    grouping->frames = (stack){0};
    return NULL;
}

static struct error *group_lane(void *context, struct place *place)
{
    struct grouping *grouping = context;
    const struct location *entry;
    struct position position;
    TRY(program_locate_kernel(grouping->program, place, &entry));
    TRY(position_of_lane(grouping->program, place, &position));
    TRY(stack_read_from(grouping->program, place, &position, &grouping->frames));
    const struct hash128 quick = address_key(entry, position.location, &grouping->frames);
    size_t index = grouping->groups->count;
    if (!map_get(&grouping->by_address, quick, &index)) {
        const char *kernel = location_real_frame(entry)->function;
        const struct hash128 key = source_key(kernel, &grouping->frames);
        if (!map_get(&grouping->by_source, key, &index)) {
            TRY(start_group(grouping, place, kernel));
            TRY(map_put(&grouping->by_source, key, index));
        }
        if (grouping->by_address.count < LIMIT_GROUPED_FRAMES / 4)
            TRY(map_put(&grouping->by_address, quick, index));
    }
    grouping->groups->items[index].threads++;
    return NULL;
}

static struct error *group_block(void *context, struct place *place)
{
    struct grouping *grouping = context;
    TRY(grid_index_resolve(&grouping->grids, place));
    return place_walk(place->block.dump, place, KIND_BLOCKS, KIND_LANES, group_lane, grouping);
}

struct error *stacks_group(const struct dump *dump, struct program *program, stack_groups *groups)
{
    SCOPED(grouping_release) struct grouping grouping = {.program = program, .groups = groups};
    TRY(grid_index_build(dump, &grouping.grids));
    return dump_walk(dump, KIND_BLOCKS, group_block, &grouping);
}

void stack_groups_release(stack_groups *groups)
{
    VECTOR_EACH (group, groups)
        free(group->frames.items);
    free(groups->items);
    *groups = (stack_groups){0};
}
