/*
 * Recognises the device table, which follows a dump's memory and starts everything else. Rows only
 * ever grow at their end, so the fields that every driver writes need no layout.
 */
#pragma once

#include "base/bytes.h"

/* The row of the oldest drivers; all later ones start with the same fields. */
#define DEVICE_ROW_LEAST ((size_t)72)

/*
 * Whether the row of a GPU starts at these bytes, of which DEVICE_ROW_LEAST are looked at. The
 * first such row of a dump starts its device table, unless GPU memory holds a copy of one.
 */
bool device_row_starts(struct bytes bytes);

/* Finds the last row that lies whole within `bytes`, at any alignment. */
bool device_row_find_last(struct bytes bytes, size_t *offset);
