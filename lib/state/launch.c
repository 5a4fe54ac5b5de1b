#include "state/launch.h"

#include "dump/excerpt.h"
#include "state/banks.h"

#define GRID_ACTIVE 2
#define GRID_SLEEPING 3

/* A GPU runs at most 128 grids at once. */
#define MOST_SEARCHED_GRIDS 1024

/* The smallest grid size that would contain all of the grid's blocks in the dump. */
struct block_bounds {
    uint64_t grid;
    uint64_t least[3];
};

static struct error *include_block(void *context, struct place *place)
{
    struct block_bounds *bounds = context;
    uint32_t index[3];
    if (row_get(&place->block, BLOCK_GRID) == bounds->grid &&
        row_triple(&place->block, BLOCK_INDEX, index))
        for (size_t i = 0; i < 3; i++)
            bounds->least[i] = max_u64(bounds->least[i], (uint64_t)index[i] + 1);
    return NULL;
}

static bool holds_blocks(const uint32_t grid[3], const struct block_bounds *bounds)
{
    return grid[0] >= bounds->least[0] && grid[1] >= bounds->least[1] &&
           grid[2] >= bounds->least[2];
}

/* Reads three words from a bank, or gives zeros if the dump lacks them. */
static struct error *read_triple(const struct dump *dump, struct extent bank, uint32_t offset,
                                 uint32_t triple[3])
{
    uint8_t bytes[12] = {0};
    if (dump_holds(dump, bank, offset, sizeof bytes))
        TRY(dump_read(dump, bank, offset, bytes, sizeof bytes));
    for (size_t i = 0; i < 3; i++)
        triple[i] = load_u32(bytes + 4 * i);
    return NULL;
}

/* Bank 0 is trusted only if its block size agrees with the grid's row. */
static struct error *take_grid_from_bank(const struct dump *dump, const struct place *place,
                                         struct launch_size *size)
{
    const struct bank0_layout layout = bank0_layout_of(&place->device);
    struct extent bank;
    uint32_t block[3], grid[3];
    TRY(bank_bytes(dump, place, 0, &bank));
    TRY(read_triple(dump, bank, layout.block_dim, block));
    TRY(read_triple(dump, bank, layout.grid_dim, grid));
    if (memcmp(block, size->block, sizeof block) == 0 && grid[0] && grid[1] && grid[2])
        memcpy(size->grid, grid, sizeof grid);
    return NULL;
}

struct error *launch_size_read(const struct dump *dump, const struct place *place,
                               struct launch_size *size)
{
    size->has_grid = row_triple(&place->grid, GRID_DIM, size->grid);
    size->has_block = row_triple(&place->grid, GRID_BLOCK_DIM, size->block);
    /* From sm_100, some clusters of a grid may have a larger size that the launch preferred. */
    if (!row_triple(&place->block, BLOCK_CLUSTER_DIM, size->cluster) || !size->cluster[0])
        row_triple(&place->grid, GRID_CLUSTER_DIM, size->cluster);
    if (!size->has_grid || size->grid[0] != 1 || size->grid[1] != 1 || size->grid[2] != 1)
        return NULL;
    TRY(take_grid_from_bank(dump, place, size));
    struct block_bounds bounds = {row_get(&place->grid, GRID_ID)};
    struct place device = {.device = place->device};
    TRY(place_walk(dump, &device, KIND_DEVICES, KIND_BLOCKS, include_block, &bounds));
    size->has_grid = holds_blocks(size->grid, &bounds);
    return NULL;
}

bool grid_is_running(const struct row *grid)
{
    const uint64_t status = row_get(grid, GRID_STATUS);
    return status == GRID_ACTIVE || status == GRID_SLEEPING;
}

struct error *grid_has_company(const struct place *place, bool *has_company)
{
    struct table grids;
    *has_company = false;
    TRY(table_open(place->device.dump, &place->device, KIND_GRIDS, &grids));
    for (uint32_t i = 0; i < min_u64(grids.rows, MOST_SEARCHED_GRIDS) && !*has_company; i++) {
        struct row grid;
        TRY(table_read(&grids, i, &grid));
        *has_company =
            grid_is_running(&grid) && row_get(&grid, GRID_ID) != row_get(&place->grid, GRID_ID);
    }
    return NULL;
}
