/* A .cudref that somebody has compressed, or put into a tar or zip file, still needs its data. */
#pragma once

#include <stdbool.h>

/* Whether the file is or holds a .cudref, in any wrapping. True also if it cannot be read. */
bool wrapped_may_hold_reference(int folder, const char *name);
