#include "analysis/cause/running.h"

#include "analysis/hang/waits.h"
#include "state/launch.h"

struct kernel_listing {
    struct program *program;
    string_list *names;
    struct grid_index grids;
    struct map seen;
};

static void kernel_listing_release(struct kernel_listing *listing)
{
    grid_index_release(&listing->grids);
    map_release(&listing->seen);
}

static struct error *list_kernel(struct kernel_listing *listing, const struct place *place)
{
    const struct location *entry;
    TRY(program_locate_kernel(listing->program, place, &entry));
    const char *name = location_real_frame(entry)->function;
    const struct hash128 key = hash128_chain_text(map_key(0, 0), name);
    if (!name || map_has(&listing->seen, key))
        return NULL;
    return map_put(&listing->seen, key, 0) ?: string_list_add(listing->names, name);
}

static struct error *list_block(void *context, struct place *place)
{
    struct kernel_listing *listing = context;
    return grid_index_resolve(&listing->grids, place) ?: list_kernel(listing, place);
}

/* A kernel that waits for its children, or is between blocks, has no blocks in the dump. */
static struct error *list_grid(void *listing, struct place *place)
{
    return grid_is_running(&place->grid) ? list_kernel(listing, place) : NULL;
}

struct error *running_kernels_list(struct program *program, string_list *names)
{
    const struct dump *dump = program_dump(program);
    SCOPED(kernel_listing_release) struct kernel_listing listing = {program, names};
    TRY(grid_index_build(dump, &listing.grids));
    TRY(dump_walk(dump, KIND_BLOCKS, list_block, &listing));
    TRY(dump_walk(dump, KIND_GRIDS, list_grid, &listing));
    string_list_sort(names);
    return NULL;
}

static struct error *take_first_running(void *context, struct place *place)
{
    struct place *first = context;
    if (!row_exists(&first->grid) && grid_is_running(&place->grid))
        *first = *place;
    return NULL;
}

struct error *running_grid_find(const struct dump *dump, struct place *place)
{
    return dump_walk(dump, KIND_GRIDS, take_first_running, place);
}

static struct error *note_dependent(void *dependents, const struct block_waits *block)
{
    return block->is_dependent ? map_put(dependents, grid_key(block->place), 0) : NULL;
}

struct error *running_dependents_find(struct program *program, const struct place *place,
                                      struct map *dependents)
{
    bool has_company;
    TRY(grid_has_company(place, &has_company));
    return has_company ? error_ignore_malformed(error_ignore(
                             waits_walk(program, note_dependent, dependents), ERROR_LIMIT))
                       : NULL;
}
