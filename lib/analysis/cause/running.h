/* The kernels that have started and not ended. */
#pragma once

#include "code/program.h"

/* Their names, sorted. */
struct error *running_kernels_list(struct program *program, string_list *names);

/* Sets `*place` to the first such grid, if there is one. It may have no threads in the dump. */
struct error *running_grid_find(const struct dump *dump, struct place *place);

static inline struct hash128 grid_key(const struct place *place)
{
    return map_key(place->device.number, row_get(&place->grid, GRID_ID));
}

/*
 * Adds the grid_key of each grid that was launched early, and waits for the kernel before it. Does
 * nothing if `place->grid` is alone on its GPU, and so cannot be one.
 */
struct error *running_dependents_find(struct program *program, const struct place *place,
                                      struct map *dependents);
