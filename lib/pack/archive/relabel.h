/* Changes the labels of a member of an archive, in place. */
#pragma once

#include "pack/archive/request.h"

/*
 * Gives the member at `path` these `labels`, and then applies each KEY=VALUE of `assignments`. It
 * keeps its other labels, its time and its rights. The store must be locked for adding.
 */
struct error *relabel_member(const struct store *store, const char *path, const label_list *labels,
                             const string_list *assignments);
