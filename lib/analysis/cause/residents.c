#include "analysis/cause/residents.h"

struct counter {
    struct residents *residents;
    const struct launch_size *launch;
    uint64_t grid, error_pc;
    bool raised_here; /* by a warp of the current SM */
};

void residents_release(struct residents *residents)
{
    free(residents->warps.items);
}

static struct error *count_warp(void *context, struct place *place)
{
    struct counter *counter = context;
    uint32_t index[3];
    const bool raised = row_has(&place->warp, WARP_ERROR_PC);
    counter->raised_here |= raised;
    if (row_get(&place->block, BLOCK_GRID) != counter->grid ||
        !row_triple(&place->block, BLOCK_INDEX, index))
        return NULL;
    const struct resident resident = {
        .block = block_number(counter->launch, index),
        .sm_row = place->sm.number,
        .block_row = place->block.number,
        .warp_row = place->warp.number,
        .on_faulted_sm = raised || row_get(&place->sm, SM_EXCEPTION),
        .has_faulted = raised && row_get(&place->warp, WARP_ERROR_PC) == counter->error_pc,
    };
    counter->residents->faulted_warps += resident.has_faulted;
    return VECTOR_PUSH(&counter->residents->warps, resident);
}

static struct error *count_sm(void *context, struct place *place)
{
    struct counter *counter = context;
    struct residents *residents = counter->residents;
    const size_t first = residents->warps.count;
    counter->raised_here = false;
    TRY(place_walk(place->sm.dump, place, KIND_SMS, KIND_WARPS, count_warp, counter));
    /* Before driver r555, only the warp records a fault; its SM does not. */
    for (size_t i = first; i < residents->warps.count; i++)
        residents->warps.items[i].on_faulted_sm |= counter->raised_here;
    const bool recorded = row_get(&place->sm, SM_EXCEPTION);
    residents->sms++;
    residents->faulted_sms += recorded || counter->raised_here;
    residents->lone_sms += recorded && !counter->raised_here;
    return NULL;
}

static int compare_residents(const void *left, const void *right)
{
    const struct resident *a = left, *b = right;
    return compare_u64(a->block, b->block) ?: compare_u64(a->warp_row, b->warp_row);
}

struct error *residents_read(const struct place *place, const struct launch_size *launch,
                             uint64_t error_pc, struct residents *residents)
{
    struct counter counter = {residents, launch, row_get(&place->grid, GRID_ID), error_pc};
    struct place walked = *place;
    TRY(place_walk(place->device.dump, &walked, KIND_DEVICES, KIND_SMS, count_sm, &counter));
    VECTOR_SORT(&residents->warps, compare_residents);
    VECTOR_EACH (resident, &residents->warps)
        residents->blocks +=
            resident == residents->warps.items || resident->block != resident[-1].block;
    return NULL;
}

static struct error *read_child(const struct row *parent, enum kind kind, uint32_t number,
                                struct row *row)
{
    struct table table;
    return table_open(parent->dump, parent, kind, &table) ?: table_read(&table, number, row);
}

struct error *resident_place(const struct resident *resident, struct place *place)
{
    place->lane = (struct row){0};
    return read_child(&place->device, KIND_SMS, resident->sm_row, &place->sm)
               ?: read_child(&place->sm, KIND_BLOCKS, resident->block_row, &place->block)
               ?: read_child(&place->block, KIND_WARPS, resident->warp_row, &place->warp);
}

bool residents_have_block(const struct residents *residents, uint64_t block)
{
    const size_t up_to = VECTOR_RANK(&residents->warps, block, block);
    return up_to && residents->warps.items[up_to - 1].block == block;
}
