/*
 * Searches a grid for the bad access of a warp that has exited, as happens when a warp faults on
 * its last store. No registers are left to check, so a thread is named only if its address alone
 * shows that it is invalid.
 */
#include "analysis/cause/access_search.h"

#include "analysis/cause/replayed_access.h"
#include "analysis/cause/residents.h"

struct grid_search {
    struct access_search *search;
    const struct launch_size *launch;
    uint64_t blocks, threads; /* blocks to search, and threads in each */
    struct candidates candidates;
    bool unknown_seen;
};

static struct warp_identity identity_of(const struct grid_search *grid, uint64_t block,
                                        uint64_t first_thread)
{
    struct warp_identity identity = {.first_thread = first_thread};
    if (!row_triple(&grid->search->fault->place.block, BLOCK_INDEX, identity.block))
        block_index(grid->launch, block, identity.block);
    return identity;
}

static struct error *try_warp(struct grid_search *grid, struct warp_identity identity,
                              lane_set lanes, lane_set traced)
{
    TRY(replay_run_unchecked(grid->search->replay, identity, lanes, traced));
    TRY(candidates_collect(grid->search->replay, &grid->search->rules, UINT32_MAX, 0,
                           &grid->candidates));
    grid->unknown_seen |= grid->candidates.any_unknown;
    return NULL;
}

static bool should_continue(const struct grid_search *grid)
{
    const struct replay *replay = grid->search->replay;
    const bool hopeless = grid->unknown_seen && !replay->view.dump->regions.count;
    return !grid->candidates.faulting.found && !hopeless && replay->work_left;
}

/*
 * Runs `lanes` of each warp among the first `threads` of each block. A warp that faults is run
 * again with tracing.
 */
static struct error *sweep(struct grid_search *grid, uint64_t threads, lane_set lanes)
{
    struct replay *replay = grid->search->replay;
    replay->work_left = LIMIT_REPLAY_WORK;
    for (uint64_t block = 0; block < grid->blocks && should_continue(grid); block++) {
        for (uint64_t thread = 0; thread < threads && should_continue(grid); thread += WARP_LANES) {
            const struct warp_identity identity = identity_of(grid, block, thread);
            TRY(try_warp(grid, identity, lanes, 0));
            if (grid->candidates.faulting.found)
                TRY(try_warp(grid, identity, UINT32_MAX, UINT32_MAX));
        }
    }
    return NULL;
}

static const char *reason_to_decline(const struct grid_search *grid)
{
    if (grid->unknown_seen)
        return "the warp had exited, and it depends on values that the dump lacks";
    if (!grid->search->replay->work_left)
        return "the warp had exited, and the grid is larger than a search may take";
    return grid->search->replay->warp.memory.chunks_read
               ? "the warp had exited, and no thread's address is shown to be bad; a value may have changed since it was read"
               : "the warp had exited, and no thread's address is shown to be bad";
}

/* If no thread was found, the pointer is still named if the first and last blocks share it. */
static struct error *set_shared_pointer(struct grid_search *grid)
{
    struct diagnosis *diagnosis = &grid->search->fault->diagnosis;
    struct cause causes[2];
    grid->search->replay->work_left = LIMIT_REPLAY_WORK / 8;
    for (size_t i = 0; i < 2; i++) {
        TRY(try_warp(grid, identity_of(grid, i ? grid->blocks - 1 : 0, 0), UINT32_MAX, UINT32_MAX));
        TRY(access_search_set_pointer(grid->search, &grid->candidates, NULL));
        causes[i] = diagnosis->cause;
        diagnosis->cause = (struct cause){0};
    }
    causes[0].open |= causes[1].open;
    /* Both warps kept to the pointer's own page, but the grid's other warps may reach further. */
    if (causes[0].open == verdict_bit(VERDICT_BAD_POINTER))
        causes[0].open |= verdict_bit(VERDICT_OVERRUN);
    if (causes[0].base.known && causes[1].base.known && !causes[0].base.loaded &&
        causes[0].base.value == causes[1].base.value)
        diagnosis->cause = causes[0];
    return NULL;
}

static uint64_t volume(const uint32_t size[3])
{
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &product) ? 0 : product;
}

struct error *access_search_in_grid(struct access_search *search)
{
    const struct launch_size *launch = &search->replay->warp.constants.launch;
    const bool in_block = row_has(&search->fault->place.block, BLOCK_INDEX);
    struct grid_search grid = {search, launch, in_block ? 1 : volume(launch->grid),
                               volume(launch->block)};
    if (!search->replay->kernel || !launch->has_grid || !grid.blocks || !grid.threads) {
        search->fault->diagnosis.declined =
            search->fault->kernel->function
                ? "the warp had exited, and the dump lacks its launch"
                : "the warp had exited, and its error PC does not show which kernel it ran";
        return NULL;
    }
    /*
     * The threads of a block often share their index, so try the first thread of each block first.
     */
    TRY(sweep(&grid, 1, lane_bit(0)));
    if (!grid.candidates.faulting.found && !grid.unknown_seen)
        TRY(sweep(&grid, grid.threads, UINT32_MAX));
    const struct candidate *faulting = &grid.candidates.faulting;
    if (faulting->found && faulting->access.knowledge == KNOW_ADDRESS)
        return access_search_set_result(search, &grid.candidates, faulting);
    search->fault->diagnosis.declined = reason_to_decline(&grid);
    TRY(set_shared_pointer(&grid));
    /*
     * The first and last blocks may have valid indexes, and so no candidates. Run without memory,
     * their indexes are unknown, and they stand for any block.
     */
    struct memory *memory = &search->replay->warp.memory;
    if (search->fault->diagnosis.cause.action || !memory->chunks_read)
        return NULL;
    memory->ignores_dump = true;
    return set_shared_pointer(&grid);
}
