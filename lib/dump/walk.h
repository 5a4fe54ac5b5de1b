/* Walks the tree of tables. */
#pragma once

#include "dump/row.h"

/* A row with its ancestors. A zeroed place is the root. */
struct place {
    struct row device;
    struct row context, module;
    struct row grid, bank;
    struct row sm, block, warp, lane, call;
};

/* The place's row of this kind of table; NULL for the root. */
struct row *place_row(struct place *place, enum kind kind);

typedef struct error *place_visitor(void *context, struct place *place);

/* Visits, in the dump's order, the rows of kind `target` below the place's row of kind `from`. */
struct error *place_walk(const struct dump *dump, struct place *place, enum kind from,
                         enum kind target, place_visitor *visit, void *context);

/* Visits every row of kind `target` in the dump. */
struct error *dump_walk(const struct dump *dump, enum kind target, place_visitor *visit,
                        void *context);

/* Blocks name their grid by id. This index avoids a search of the grid table for each block. */
struct grid_index {
    struct map rows; /* by the device's row and the grid's id */
};

struct error *grid_index_build(const struct dump *dump, struct grid_index *index);
void grid_index_release(struct grid_index *index);

/* Sets `place->grid` to the grid of `place->block`, or to none. */
struct error *grid_index_resolve(const struct grid_index *index, struct place *place);
