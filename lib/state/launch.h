/* The dimensions and the state of a kernel launch. */
#pragma once

#include "dump/walk.h"

struct launch_size {
    bool has_grid, has_block;
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* in blocks; zeros if the launch has no clusters */
};

/*
 * Reads the dimensions of `place->grid`, which need not exist. The driver records a grid size of
 * (1,1,1) for every cooperative launch, so that size is looked up again in bank 0, and checked
 * against the blocks in the dump.
 */
struct error *launch_size_read(const struct dump *dump, const struct place *place,
                               struct launch_size *size);

/* Whether the grid has started and not ended. */
bool grid_is_running(const struct row *grid);

/* Whether `place->device` has a running grid other than `place->grid`. */
struct error *grid_has_company(const struct place *place, bool *has_company);
