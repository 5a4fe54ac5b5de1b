/* Finds the kernels that have started and not ended. */
#pragma once

#include "code/program.h"

/* Adds the names of the running kernels to `names`, and sorts the list. */
struct error *running_kernels_list(struct program *program, string_list *names);

/*
 * Sets `*place` to the first running grid, if there is one. That grid may have no threads in the
 * dump.
 */
struct error *running_grid_find(const struct dump *dump, struct place *place);

static inline struct hash128 grid_key(const struct place *place)
{
    return map_key(place->device.number, row_get(&place->grid, GRID_ID));
}

/*
 * Adds to `dependents` the grid_key of each grid that was launched early and waits for the kernel
 * before it. Does nothing if `place->grid` is alone on its GPU, because it then cannot be a
 * dependent.
 */
struct error *running_dependents_find(struct program *program, const struct place *place,
                                      struct map *dependents);
