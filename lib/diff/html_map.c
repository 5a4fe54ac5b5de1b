#include "diff/html_map.h"

#define HEAT_NOT_FINITE 5
#define MOST_TICKS 4 /* on an axis */

/* How many of the `total` elements, laid out in rows, fall into this cell. */
static uint64_t cell_size(const struct change_map *map, uint64_t total, size_t row, size_t column)
{
    const uint64_t left = column * map->cell_width, top = row * map->cell_height;
    const uint64_t from_corner = total - min_u64(total, top * map->width + left);
    const uint64_t rows_left = (from_corner + map->width - 1) / map->width;
    return min_u64(from_corner, min_u64(map->cell_width, map->width - left)) *
           min_u64(map->cell_height, rows_left);
}

static int heat_of(const struct map_cell *cell, uint64_t size)
{
    if (cell->not_finite)
        return HEAT_NOT_FINITE;
    return !cell->changed ? 0
                          : 1 + (cell->changed * 100 >= size) + (cell->changed * 10 >= size) +
                                (cell->changed * 2 >= size);
}

/* Leaves the map's node open, so that the caller can add its axes and its scale. */
static void open_map(struct view *view, const struct change_map *map, uint64_t total)
{
    view_open(view, "map");
    view_printf(view, "rows", "%zu", map->rows);
    view_printf(view, "columns", "%zu", map->columns);
    for (size_t row = 0; row < map->rows; row++)
        for (size_t column = 0; column < map->columns; column++) {
            const uint64_t size = cell_size(map, total, row, column);
            if (size)
                view_printf(view, "cell", "%d", heat_of(&map->cells[row][column], size));
        }
}

static size_t next_tick(size_t cell, size_t cells)
{
    return cell + (cells + MOST_TICKS - 1) / MOST_TICKS;
}

/* Opens a tick, and returns the buffer for its text. The caller closes the tick. */
static struct buffer *open_tick(struct view *view, const char *axis, size_t cell)
{
    view_open(view, axis);
    view_printf(view, "at", "%zu", cell + 1);
    return view_add(view, "text");
}

/* A row is labelled with every index but the last: element [2,0,5] is in row "2,0". */
static void name_row(struct buffer *out, const struct tensor *tensor, uint64_t first_element)
{
    const struct tensor_index index = tensor_index_of(tensor, first_element);
    for (size_t i = 0; i + 1 < index.rank; i++)
        buffer_printf(out, "%s%" PRIu64, i ? "," : "", index.at[i]);
}

void view_tensor_map(struct view *view, const struct change_map *map, const struct tensor *tensor)
{
    const uint64_t total = tensor_count(tensor);
    open_map(view, map, total);
    for (size_t column = 0; column < map->columns; column = next_tick(column, map->columns)) {
        buffer_printf(open_tick(view, "across", column), "%" PRIu64, column * map->cell_width);
        view_close(view);
    }
    for (size_t row = 0; tensor->rank > 1 && row < map->rows; row = next_tick(row, map->rows)) {
        name_row(open_tick(view, "down", row), tensor, row * map->cell_height * map->width);
        view_close(view);
    }
    view_count(view, "height", total / map->width);
    view_count(view, "width", map->width);
    view_count(view, "cell_height", map->cell_height);
    view_count(view, "cell_width", map->cell_width);
    view_close(view);
}

void view_region_map(struct view *view, const struct change_map *map, uint64_t size)
{
    open_map(view, map, size);
    for (size_t column = 0; column < map->columns; column = next_tick(column, map->columns)) {
        buffer_printf(open_tick(view, "across", column), "+0x%" PRIx64, column * map->cell_width);
        view_close(view);
    }
    for (size_t row = 0; row < map->rows; row = next_tick(row, map->rows)) {
        buffer_printf(open_tick(view, "down", row), "0x%" PRIx64, row * map->width);
        view_close(view);
    }
    view_printf(view, "row_size", "0x%" PRIx64, map->width);
    view_printf(view, "cell_size", "0x%" PRIx64, map->cell_width);
    view_close(view);
}
