/* Keeps the tensors and regions that changed most, with their heat maps, for the HTML page. */
#pragma once

#include "base/html.h"
#include "diff/diff.h"

#define MOST_SHOWN_CHANGES 200

struct shown_changes;

/* A zeroed list is empty. The most changed come first. */
struct leading_changes {
    struct shown_changes *items[MOST_SHOWN_CHANGES + 1];
    size_t count;
    uint64_t left_out;
};

/* Adds a run to the record of its region, which is allocated if `*region` is NULL. */
struct error *shown_changes_add_run(struct shown_changes **region, const struct diff_run *run);
struct error *shown_changes_add_not_finite(struct shown_changes **region,
                                           const struct diff_run *element);
void shown_changes_free(struct shown_changes *shown);

/* Adds a region to the list, which takes ownership of `runs`. That may be NULL. */
struct error *leading_changes_add_region(struct leading_changes *list,
                                         const struct diff_region *region,
                                         struct shown_changes *runs);
struct error *leading_changes_add_buffer(struct leading_changes *list,
                                         const struct diff_buffer *changed,
                                         const struct change_map *map);
void leading_changes_release(struct leading_changes *list);

void view_tensors(struct view *view, const struct leading_changes *list);
void view_regions(struct view *view, const struct leading_changes *list, bool types_guessed);
