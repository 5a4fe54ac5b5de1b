/* Heat maps of where a tensor or a region changed, as templates/changes.html draws them. */
#pragma once

#include "base/html.h"
#include "diff/change_map.h"

void view_tensor_map(struct view *view, const struct change_map *map, const struct tensor *tensor);

/* The map of a region counts bytes. */
void view_region_map(struct view *view, const struct change_map *map, uint64_t size);
