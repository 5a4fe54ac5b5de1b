#include "state/thread.h"

#include "dump/excerpt.h"

struct thread_search {
    const struct thread_choice *choice;
    const struct place *start;
    struct place found;
    bool settled;
};

static bool triple_is(const struct row *row, enum field_id id, const uint32_t wanted[3])
{
    uint32_t triple[3];
    return row_triple(row, id, triple) && memcmp(triple, wanted, sizeof triple) == 0;
}

/* Several grids may have a block with this index. Prefer the grid of the starting place. */
static struct error *consider_block(void *context, struct place *place)
{
    struct thread_search *search = context;
    if (search->settled || !triple_is(&place->block, BLOCK_INDEX, search->choice->block))
        return NULL;
    search->settled = place->device.number == search->start->device.number &&
                      row_get(&place->block, BLOCK_GRID) == row_get(&search->start->grid, GRID_ID);
    if (search->settled || !row_exists(&search->found.block))
        search->found = *place;
    return NULL;
}

static struct error *consider_lane(void *context, struct place *place)
{
    struct thread_search *search = context;
    if (!row_exists(&search->found.lane) &&
        (!search->choice->has_thread ||
         triple_is(&place->lane, LANE_THREAD, search->choice->thread)))
        search->found = *place;
    return NULL;
}

static struct error *choose_block(const struct dump *dump, const struct thread_choice *choice,
                                  struct place *place)
{
    struct thread_search search = {.choice = choice, .start = place};
    TRY(dump_walk(dump, KIND_BLOCKS, consider_block, &search));
    if (!row_exists(&search.found.block))
        return error_new(
            ERROR_ABSENT,
            "block %s was not captured: a dump holds only the blocks that were running",
            format_triple(choice->block).text);
    *place = search.found;
    struct table grids;
    TRY(table_open(dump, &place->device, KIND_GRIDS, &grids));
    return table_find(&grids, GRID_ID, row_get(&place->block, BLOCK_GRID), &place->grid);
}

static struct error *choose_lane(const struct dump *dump, const struct thread_choice *choice,
                                 struct place *place)
{
    struct thread_search search = {.choice = choice};
    struct place block = *place;
    if (row_exists(&block.block))
        TRY(place_walk(dump, &block, KIND_BLOCKS, KIND_LANES, consider_lane, &search));
    if (choice->has_thread && !row_exists(&search.found.lane))
        return error_new(ERROR_ABSENT,
                         "thread %s was not captured: it has exited, or the block has none such",
                         format_triple(choice->thread).text);
    place->warp = search.found.warp;
    place->lane = search.found.lane;
    return NULL;
}

struct error *place_choose_thread(const struct dump *dump, const struct thread_choice *choice,
                                  struct place *place)
{
    const bool elsewhere =
        choice->has_block && !triple_is(&place->block, BLOCK_INDEX, choice->block);
    if (elsewhere)
        TRY(choose_block(dump, choice, place));
    return elsewhere || choice->has_thread ? choose_lane(dump, choice, place) : NULL;
}

struct error *thread_view_open(struct program *program, const struct place *place,
                               struct thread_view *view)
{
    *view = (struct thread_view){program_dump(program), program, *place};
    TRY(place_find_context(view->dump, &view->place));
    view->windows = windows_of(&view->place.context);
    return row_exists(&place->grid) ? params_read(program, place, &view->params) : NULL;
}

void thread_view_release(struct thread_view *view)
{
    params_release(&view->params);
}

struct error *thread_view_image(const struct thread_view *view, enum address_space space,
                                struct section *image)
{
    const bool shared = space == SPACE_SHARED;
    const struct row *owner = shared ? &view->place.block : &view->place.lane;
    *image = (struct section){0};
    return row_exists(owner)
               ? row_child(view->dump, owner, shared ? KIND_SHARED : KIND_LOCAL, image)
               : NULL;
}

struct error *thread_view_find(const struct thread_view *view, enum address_space space,
                               uint64_t address, struct extent *bytes)
{
    if (space != SPACE_GLOBAL) {
        struct section image;
        TRY(thread_view_image(view, space, &image));
        *bytes =
            dump_held_prefix(view->dump, extent_from(image.bytes, address - image.header.sh_addr));
        return NULL;
    }
    const struct region *region = dump_region_at(view->dump, address);
    if (region) {
        *bytes =
            dump_held_prefix(view->dump, extent_from(region->bytes, address - region->address));
        return NULL;
    }
    /* GPUs may have different code at one address. If this thread's GPU has none, try any GPU. */
    TRY(program_code_at(view->program, &view->place, address, bytes));
    return bytes->size ? NULL : program_code_at(view->program, &(struct place){0}, address, bytes);
}
