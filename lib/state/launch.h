/* The size and the state of a launch. The grid's row gives (1,1,1) blocks for any cooperative one.
 */
#pragma once

#include "dump/walk.h"

struct launch_size {
    bool has_grid, has_block;
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* in blocks; zeros if the launch has no clusters */
};

/* Of `place->grid`, which may be none. A size of (1,1,1) is checked against its blocks. */
struct error *launch_size_read(const struct dump *dump, const struct place *place,
                               struct launch_size *size);

/* Whether the grid has started and not ended. */
bool grid_is_running(const struct row *grid);

/* Whether `place->device` has a running grid other than `place->grid`. */
struct error *grid_has_company(const struct place *place, bool *has_company);
