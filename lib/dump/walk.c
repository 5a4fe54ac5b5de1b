#include "dump/walk.h"

struct row *place_row(struct place *place, enum kind kind)
{
    switch (kind) {
    case KIND_DEVICES:
        return &place->device;
    case KIND_CONTEXTS:
        return &place->context;
    case KIND_MODULES:
        return &place->module;
    case KIND_GRIDS:
        return &place->grid;
    case KIND_BANKS:
        return &place->bank;
    case KIND_SMS:
        return &place->sm;
    case KIND_BLOCKS:
        return &place->block;
    case KIND_WARPS:
        return &place->warp;
    case KIND_LANES:
        return &place->lane;
    case KIND_BACKTRACE:
        return &place->call;
    default:
        return NULL;
    }
}

struct error *place_walk(const struct dump *dump, struct place *place, enum kind from,
                         enum kind target, place_visitor *visit, void *context)
{
    enum kind next = target;
    while (kinds[next].parent != from)
        next = kinds[next].parent;
    struct table table;
    TRY(table_open(dump, place_row(place, from), next, &table));
    struct row *row = place_row(place, next);
    for (uint32_t number = 0; number < table.rows; number++) {
        TRY(table_read(&table, number, row));
        TRY(next == target ? visit(context, place)
                           : place_walk(dump, place, next, target, visit, context));
    }
    return NULL;
}

struct error *dump_walk(const struct dump *dump, enum kind target, place_visitor *visit,
                        void *context)
{
    struct place place = {0};
    return place_walk(dump, &place, KIND_NONE, target, visit, context);
}

static struct error *index_grid(void *context, struct place *place)
{
    struct grid_index *index = context;
    const struct hash128 key = map_key(place->device.number, row_get(&place->grid, GRID_ID));
    if (index->rows.count == LIMIT_TABLE_ROWS)
        return error_new(ERROR_LIMIT, "has more than the limit of %" PRIu32 " grids",
                         LIMIT_TABLE_ROWS);
    return map_has(&index->rows, key) ? NULL : map_put(&index->rows, key, place->grid.number);
}

struct error *grid_index_build(const struct dump *dump, struct grid_index *index)
{
    return dump_walk(dump, KIND_GRIDS, index_grid, index);
}

void grid_index_release(struct grid_index *index)
{
    map_release(&index->rows);
}

struct error *grid_index_resolve(const struct grid_index *index, struct place *place)
{
    const struct hash128 key = map_key(place->device.number, row_get(&place->block, BLOCK_GRID));
    size_t number;
    if (!row_has(&place->block, BLOCK_GRID) || !map_get(&index->rows, key, &number)) {
        place->grid = (struct row){0};
        return NULL;
    }
    struct table grids;
    TRY(table_open(place->device.dump, &place->device, KIND_GRIDS, &grids));
    return table_read(&grids, (uint32_t)number, &place->grid);
}
