/*
 * A link that leads to nothing may hide dumps, for example on a disk that is not mounted. It is
 * harmless if its target would lie in a folder that is searched anyway.
 */
#pragma once

#include "base/error.h"

/* Gives the real path of the last folder that exists on the way to the target. Free `*folder`. */
struct error *dangling_find_folder(const char *link, char **folder);
