/* What the page's filter must find in a row, although there is no room to show it. */
#pragma once

#include "base/html.h"
#include "triage/bug.h"

/* In bytes, for all rows together. */
#define SEARCH_SIZE KIB(768)

/*
 * Adds "words": each label of the bug's dumps, and what its record has. Takes their size
 * from `*room`, and gives false if some did not fit.
 */
bool view_search_words(struct view *view, const struct bug *bug, size_t *room);
