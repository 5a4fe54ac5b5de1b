/* Counts a tensor's changes in a grid of at most 32 by 32 cells, for a heat map. */
#pragma once

#include "buffers/tensor.h"
#include "memory/changes.h"

#define CHANGE_MAP_SIDE 32

/* The tensor is seen as a matrix, whose columns are its last dimension. */
struct change_map {
    uint64_t width;                   /* of the matrix */
    uint64_t cell_height, cell_width; /* in elements; the last cells may be smaller */
    size_t rows, columns;             /* of cells */
    struct map_cell {
        uint64_t changed, not_finite; /* the second counts new NaNs and infinities */
    } cells[CHANGE_MAP_SIDE][CHANGE_MAP_SIDE];
};

/* The tensor must have elements. */
void change_map_start(struct change_map *map, const struct tensor *tensor);

/*
 * Compares `count` contiguous elements of A and B, and counts the changes in their cells. `first`
 * is the row-major index of the first element in the tensor.
 */
void change_map_add(struct change_map *map, const struct element_type *type,
                    struct tolerance tolerance, const uint8_t *const data[2], uint64_t first,
                    uint64_t count);
