#include "analysis/hang/hang_order.h"

/* Most groups get RANK_BY_KIND plus their wait_kind. */
enum rank {
    RANK_APART,
    RANK_BLOCKED_FOR_GOOD, /* at a barrier to which no more threads can come */
    RANK_BY_KIND,
    RANK_UNAWAITED = RANK_BY_KIND + WAIT_WARP_SYNC + 1,
    RANK_GRID_DEPENDENCY,
    RANK_DEPENDENT, /* the other threads of blocks with such a wait */
};

int block_name_compare(const struct block_name *a, const struct block_name *b)
{
    return compare_u64(a->device, b->device) ?: triple_compare(a->index, b->index);
}

/* The largest number of blocks in any waiting group of this group's kernel. */
static uint64_t widest_wait(const struct hang *hang, const struct wait_group *group)
{
    uint64_t blocks = 0;
    VECTOR_EACH (other, &hang->groups)
        if (other->kernel == group->kernel && other->cause.kind != WAIT_RUNNING &&
            !other->is_dependent)
            blocks = max_u64(blocks, other->blocks);
    return blocks;
}

static void rank_group(const struct hang *hang, struct wait_group *group)
{
    const struct wait_cause *cause = &group->cause;
    const uint64_t widest = widest_wait(hang, group);
    group->stands_apart = cause->kind != WAIT_WARP_SYNC && !group->is_dependent &&
                          2 * widest > group->kernel_blocks &&
                          3 * group->blocks <= group->kernel_blocks;
    if (group->is_dependent)
        group->rank = cause->kind == WAIT_GRID_DEPENDENCY ? RANK_GRID_DEPENDENCY : RANK_DEPENDENT;
    else if (!widest)
        group->rank = RANK_UNAWAITED;
    else if (group->stands_apart && cause->kind < WAIT_CLUSTER_BARRIER)
        group->rank = RANK_APART;
    else if (cause->kind == WAIT_BARRIER && !group->absentee_count &&
             cause->barrier.arrived < cause->barrier.expected && cause->barrier.counted)
        group->rank = RANK_BLOCKED_FOR_GOOD;
    else
        group->rank = RANK_BY_KIND + cause->kind;
}

static bool is_whole_block_barrier(const struct wait_group *group)
{
    return group->cause.kind == WAIT_BARRIER && !group->cause.barrier.counted;
}

static int compare_groups(const void *left, const void *right)
{
    const struct wait_group *a = left, *b = right;
    int order = compare_u64(a->rank, b->rank);
    order = order ?: is_whole_block_barrier(a) - is_whole_block_barrier(b);
    order = order ?: compare_u64(a->blocks, b->blocks) ?: compare_u64(a->threads, b->threads);
    return order ?: block_name_compare(a->named, b->named) ?: compare_u64(a->key, b->key);
}

static int compare_mapped(const void *left, const void *right)
{
    const struct mapped_warp *a = left, *b = right;
    int order = compare_u64(a->block.device, b->block.device);
    order = order ?: compare_u64((uint64_t)a->grid, (uint64_t)b->grid);
    order = order ?: triple_compare(a->block.index, b->block.index);
    return order ?: compare_u64(a->warp, b->warp) ?: compare_u64(a->group, b->group);
}

static struct error *sort_groups(struct hang *hang)
{
    OWNED(free) uint64_t *old_keys = NULL;
    SCOPED(map_release) struct map indexes = {0};
    TRY(ALLOC(&old_keys, hang->groups.count));
    for (size_t i = 0; i < hang->groups.count; i++)
        old_keys[i] = hang->groups.items[i].key;
    VECTOR_SORT(&hang->groups, compare_groups);
    for (size_t i = 0; i < hang->groups.count; i++)
        TRY(map_put(&indexes, map_key(hang->groups.items[i].key, 0), i));
    VECTOR_EACH (mapped, &hang->map) {
        size_t index = 0;
        map_get(&indexes, map_key(old_keys[mapped->group], 0), &index);
        mapped->group = (uint32_t)index;
    }
    VECTOR_SORT(&hang->map, compare_mapped);
    return NULL;
}

/* Counts as absentees the other blocks of the cluster that have threads away from the barrier. */
static void add_absent_blocks(const struct hang *hang, struct wait_group *group)
{
    const struct mapped_warp *own = NULL, *last = NULL;
    VECTOR_EACH (mapped, &hang->map)
        if (!own && &hang->groups.items[mapped->group] == group &&
            !block_name_compare(&mapped->block, group->named))
            own = mapped;
    VECTOR_EACH (mapped, &hang->map) {
        const struct wait_group *other = &hang->groups.items[mapped->group];
        if (!own || mapped->block.device != own->block.device || mapped->grid != own->grid ||
            triple_compare(mapped->cluster, own->cluster) ||
            other->cause.kind == WAIT_CLUSTER_BARRIER ||
            !block_name_compare(&mapped->block, &own->block) ||
            (last && !block_name_compare(&mapped->block, &last->block)))
            continue;
        last = mapped;
        if (!group->absentee_count++)
            group->absentee = (struct absentee){other->key, .block = mapped->block};
    }
}

struct error *hang_order(struct hang *hang)
{
    if (!hang->groups.count)
        return NULL;
    VECTOR_EACH (group, &hang->groups)
        rank_group(hang, group);
    TRY(sort_groups(hang));
    VECTOR_EACH (group, &hang->groups)
        if (group->cause.kind == WAIT_CLUSTER_BARRIER)
            add_absent_blocks(hang, group);
    return NULL;
}
