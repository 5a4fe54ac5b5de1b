#include "memory/viewpoint.h"

struct search {
    const struct thread_choice *choice;
    const struct place *fault;
    struct place found;
    bool settled;
};

static bool triple_is(const struct row *row, enum field_id id, const uint32_t wanted[3])
{
    uint32_t triple[3];
    return row_triple(row, id, triple) && memcmp(triple, wanted, sizeof triple) == 0;
}

/* Several grids may have a block of this index. The faulting grid's is preferred. */
static struct error *consider_block(void *context, struct place *place)
{
    struct search *search = context;
    if (search->settled || !triple_is(&place->block, BLOCK_INDEX, search->choice->block))
        return NULL;
    search->settled = place->device.number == search->fault->device.number &&
                      row_get(&place->block, BLOCK_GRID) == row_get(&search->fault->grid, GRID_ID);
    if (search->settled || !row_exists(&search->found.block))
        search->found = *place;
    return NULL;
}

static struct error *consider_lane(void *context, struct place *place)
{
    struct search *search = context;
    if (!row_exists(&search->found.lane) &&
        (!search->choice->has_thread ||
         triple_is(&place->lane, LANE_THREAD, search->choice->thread)))
        search->found = *place;
    return NULL;
}

static struct error *choose_block(const struct dump *dump, const struct thread_choice *choice,
                                  struct place *place)
{
    struct search search = {.choice = choice, .fault = place};
    TRY(dump_walk(dump, KIND_BLOCKS, consider_block, &search));
    if (!row_exists(&search.found.block))
        return error_new(
            ERROR_ABSENT,
            "block %s was not captured: a dump holds only the blocks that were running",
            label_triple(choice->block).text);
    *place = search.found;
    struct table grids;
    TRY(table_open(dump, &place->device, KIND_GRIDS, &grids));
    return table_find(&grids, GRID_ID, row_get(&place->block, BLOCK_GRID), &place->grid);
}

static struct error *choose_lane(const struct dump *dump, const struct thread_choice *choice,
                                 struct place *place)
{
    struct search search = {.choice = choice};
    struct place block = *place;
    if (row_exists(&block.block))
        TRY(place_walk(dump, &block, KIND_BLOCKS, KIND_LANES, consider_lane, &search));
    if (choice->has_thread && !row_exists(&search.found.lane))
        return error_new(ERROR_ABSENT,
                         "thread %s was not captured: it has exited, or the block has none such",
                         label_triple(choice->thread).text);
    place->warp = search.found.warp;
    place->lane = search.found.lane;
    return NULL;
}

struct error *place_find_context(const struct dump *dump, struct place *place)
{
    struct table table;
    if (!row_exists(&place->device)) {
        TRY(table_open(dump, NULL, KIND_DEVICES, &table));
        if (!table.rows)
            return NULL;
        TRY(table_read(&table, 0, &place->device));
    }
    TRY(table_open(dump, &place->device, KIND_CONTEXTS, &table));
    TRY(table_find(&table, CONTEXT_ID, row_get(&place->grid, GRID_CONTEXT), &place->context));
    return row_exists(&place->context) || !table.rows ? NULL
                                                      : table_read(&table, 0, &place->context);
}

struct error *viewpoint_open(const struct dump *dump, const struct thread_choice *choice,
                             struct viewpoint *viewpoint)
{
    *viewpoint = (struct viewpoint){.dump = dump};
    struct fault fault = {0};
    TRY(program_open(dump, &viewpoint->program) ?: fault_find(dump, viewpoint->program, &fault));
    struct place *place = &viewpoint->place;
    *place = fault.place;
    const bool elsewhere =
        choice->has_block && !triple_is(&place->block, BLOCK_INDEX, choice->block);
    if (elsewhere)
        TRY(choose_block(dump, choice, place));
    if (elsewhere || choice->has_thread)
        TRY(choose_lane(dump, choice, place));
    TRY(place_find_context(dump, place));
    return row_exists(&place->grid) ? params_read(viewpoint->program, place, &viewpoint->params)
                                    : NULL;
}

void viewpoint_release(struct viewpoint *viewpoint)
{
    params_release(&viewpoint->params);
    program_close(viewpoint->program);
}

const struct param *param_leading_to(const struct params *params, const struct region *region,
                                     uint64_t address, uint64_t *offset)
{
    const struct param *nearest = NULL;
    VECTOR_EACH (param, &params->list) {
        uint64_t pointer;
        if (param_pointer(param, &pointer) && pointer >= region->address && pointer <= address &&
            (!nearest || address - pointer < *offset)) {
            nearest = param;
            *offset = address - pointer;
        }
    }
    return nearest;
}
