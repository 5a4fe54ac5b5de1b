#include "analysis/hang/hang.h"

#include "analysis/hang/flag_words.h"
#include "analysis/hang/hang_order.h"

struct gathering {
    struct program *program;
    struct hang *hang;
    struct map groups;        /* by key */
    struct map kernel_blocks; /* the number of blocks, by kernel name */
    uint64_t kept_frames;
    uint64_t device, grid; /* of the block before */
};

static void gathering_release(struct gathering *gathering)
{
    map_release(&gathering->groups);
    map_release(&gathering->kernel_blocks);
}

static struct hash128 kernel_key(const char *kernel)
{
    return hash128_chain_text(map_key(0, 0), kernel);
}

static struct block_name name_of(const struct block_waits *block)
{
    struct block_name name = {(uint32_t)row_get(&block->place->device, DEVICE_ID)};
    row_triple(&block->place->block, BLOCK_INDEX, name.index);
    return name;
}

static struct error *keep_frames(struct gathering *gathering, const stack *frames, stack *kept)
{
    struct string_pool *strings = &gathering->hang->strings;
    gathering->kept_frames += frames->count - kept->count;
    kept->count = 0;
    if (gathering->kept_frames > LIMIT_GROUPED_FRAMES ||
        gathering->hang->groups.count > LIMIT_WAIT_GROUPS)
        return error_new(ERROR_LIMIT, "its threads wait at more places than can be held");
    for (size_t i = 0; i < frames->count; i++) {
        struct stack_frame frame = frames->items[i];
        TRY(string_pool_adopt(strings, &frame.source.function));
        TRY(string_pool_adopt(strings, &frame.source.file));
        TRY(VECTOR_PUSH(kept, frame));
    }
    return NULL;
}

/*
 * Counts the waits that the barrier's missing threads are in, and keeps the likeliest cause. Lanes
 * that only wait for their own warp are left out if there is another absentee.
 */
static void name_absentees(struct wait_group *group, const struct block_waits *block,
                           const struct wait *wait)
{
    group->absentee_count = 0;
    for (enum wait_kind kind = WAIT_RUNNING; kind <= WAIT_GRID_DEPENDENCY; kind++) {
        VECTOR_EACH (other, &block->waits) {
            struct absentee absentee = {other->key, .block = group->named[0]};
            for (size_t warp = 0; other->cause.kind == kind && warp < BLOCK_WARPS; warp++)
                absentee.threads.lanes[warp] =
                    other->threads.lanes[warp] & wait->missing.lanes[warp];
            const bool follows = kind == WAIT_WARP_SYNC && group->absentee_count;
            if (thread_set_warps(&absentee.threads) && !follows && !group->absentee_count++)
                group->absentee = absentee;
        }
    }
}

static struct error *describe(struct gathering *gathering, struct wait_group *group,
                              const struct block_waits *block, const struct wait *wait)
{
    OWNED(free) char *driver = NULL;
    TRY(row_copy_string(&wait->warp, WARP_BARRIER_INFO, &driver));
    group->driver = wait->cause.kind >= WAIT_CLUSTER_BARRIER ? driver : NULL;
    TRY(string_pool_adopt(&gathering->hang->strings, &group->driver));
    group->members = wait->threads;
    group->missing = wait->missing;
    group->exited = block->exited;
    group->cause = wait->cause;
    name_absentees(group, block, wait);
    group->grid_offset = block->place->grid.extent.offset;
    group->location = wait->location;
    TRY(flag_variable(gathering->program, &wait->cause, &group->variable));
    return keep_frames(gathering, &wait->frames, &group->frames);
}

/* Adds a block to the group. Returns whether it sorts before all blocks added so far. */
static bool name_block(struct wait_group *group, struct block_name name)
{
    size_t at = min_u64(group->blocks++, MOST_NAMED_BLOCKS);
    for (; at && block_name_compare(&name, &group->named[at - 1]) < 0; at--)
        if (at < MOST_NAMED_BLOCKS)
            group->named[at] = group->named[at - 1];
    if (at < MOST_NAMED_BLOCKS)
        group->named[at] = name;
    return at == 0;
}

static struct error *map_warps(struct hang *hang, const struct block_waits *block,
                               const struct wait *wait, size_t group)
{
    struct mapped_warp mapped = {name_of(block),
                                 .grid = (int64_t)row_get(&block->place->block, BLOCK_GRID),
                                 .group = (uint32_t)group};
    row_triple(&block->place->block, BLOCK_CLUSTER, mapped.cluster);
    for (mapped.warp = 0; mapped.warp < BLOCK_WARPS; mapped.warp++) {
        mapped.lanes = wait->threads.lanes[mapped.warp];
        hang->map_is_partial |= mapped.lanes && hang->map.count == LIMIT_MAPPED_WARPS;
        if (mapped.lanes && !hang->map_is_partial)
            TRY(VECTOR_PUSH(&hang->map, mapped));
    }
    return NULL;
}

/* Whether an earlier wait of the block has this key, as waits on different mbarriers can. */
static bool is_repeat(const struct block_waits *block, const struct wait *wait)
{
    for (const struct wait *earlier = block->waits.items; earlier < wait; earlier++)
        if (earlier->key == wait->key)
            return true;
    return false;
}

static struct error *add_wait(struct gathering *gathering, const struct block_waits *block,
                              const struct wait *wait)
{
    struct hang *hang = gathering->hang;
    size_t index = hang->groups.count;
    if (!map_get(&gathering->groups, map_key(wait->key, 0), &index)) {
        struct wait_group new = {wait->key, block->kernel, .even = true, .is_dependent = true,
                                 .members = wait->threads};
        TRY(string_pool_adopt(&hang->strings, &new.kernel) ?: VECTOR_PUSH(&hang->groups, new));
        TRY(map_put(&gathering->groups, map_key(wait->key, 0), index));
    }
    struct wait_group *group = &hang->groups.items[index];
    group->threads += thread_set_count(&wait->threads);
    hang->threads += thread_set_count(&wait->threads);
    group->is_dependent &= block->is_dependent;
    group->even &= memcmp(&group->members, &wait->threads, sizeof wait->threads) == 0;
    if (!is_repeat(block, wait) && name_block(group, name_of(block)))
        TRY(describe(gathering, group, block, wait));
    return map_warps(hang, block, wait, index);
}

static struct error *add_block(void *context, const struct block_waits *block)
{
    struct gathering *gathering = context;
    struct hang *hang = gathering->hang;
    size_t blocks = 0;
    const uint64_t device = name_of(block).device, grid = row_get(&block->place->block, BLOCK_GRID);
    hang->several_devices |= hang->blocks && gathering->device != device;
    hang->several_grids |= hang->several_devices || (hang->blocks && gathering->grid != grid);
    hang->may_spin |= block->may_spin;
    hang->blocks++;
    gathering->device = device;
    gathering->grid = grid;
    map_get(&gathering->kernel_blocks, kernel_key(block->kernel), &blocks);
    TRY(map_put(&gathering->kernel_blocks, kernel_key(block->kernel), blocks + 1));
    VECTOR_EACH (wait, &block->waits)
        TRY(add_wait(gathering, block, wait));
    return NULL;
}

struct error *hang_read(struct program *program, struct hang *hang)
{
    SCOPED(gathering_release) struct gathering gathering = {program, hang};
    struct error *error = waits_walk(program, add_block, &gathering);
    if (error_is(error, ERROR_LIMIT)) {
        hang_release(hang);
        hang->too_many_groups = true;
    }
    TRY(error_ignore(error, ERROR_LIMIT));
    VECTOR_EACH (group, &hang->groups) {
        size_t blocks = 0;
        map_get(&gathering.kernel_blocks, kernel_key(group->kernel), &blocks);
        group->kernel_blocks = blocks;
    }
    return hang_order(hang);
}

void hang_keep_locations_of(struct hang *hang, const struct row *grid)
{
    VECTOR_EACH (group, &hang->groups)
        if (group->grid_offset != grid->extent.offset)
            group->location = (struct short_text){0};
}

void hang_release(struct hang *hang)
{
    VECTOR_EACH (group, &hang->groups)
        free(group->frames.items);
    free(hang->groups.items);
    free(hang->map.items);
    string_pool_release(&hang->strings);
    *hang = (struct hang){0};
}

const struct wait_group *hang_group(const struct hang *hang, uint64_t key)
{
    VECTOR_EACH (group, &hang->groups)
        if (group->key == key)
            return group;
    return NULL;
}

const struct stack_frame *wait_group_frame(const struct wait_group *group)
{
    VECTOR_EACH (frame, &group->frames)
        if (!frame->in_library)
            return frame;
    return group->frames.items;
}

uint64_t hang_key(const struct hang *hang)
{
    uint64_t key = 0;
    VECTOR_EACH (group, &hang->groups)
        key ^= group->cause.kind == WAIT_RUNNING || group->is_dependent ? 0 : group->key;
    return key;
}
