/* Hidden text that lets the page's filter find a bug by labels that its row has no room for. */
#pragma once

#include "base/html.h"
#include "triage/bug.h"

/* In bytes, for all rows together. */
#define SEARCH_SIZE KIB(768)

/*
 * Adds "words": each label of the bug's dumps, and the hosts, tests, labels and signatures of its
 * record. Subtracts their size from `*room`, and returns false if some did not fit.
 */
bool view_search_words(struct view *view, const struct bug *bug, size_t *room);
