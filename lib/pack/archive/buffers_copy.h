/* Takes a dump's buffers file along to its pack, its .cudref or its unpacked copy. */
#pragma once

#include "pack/archive/request.h"
#include "source/beside.h"

/*
 * Gives the dump at `copy` a buffers file of its own, tied to it, if the original dump has one.
 * `home` is the original's path, as source_home gives it.
 */
struct error *buffers_copy(const char *home, const char *copy, const struct save_request *request);

/* The same for a `file` that the crashed process itself handed over. */
struct error *buffers_adopt(const char *file, const char *copy, const struct save_request *request);

/* Deletes a deleted operand's buffers file, if `copy` has one like it and no dump needs it. */
struct error *buffers_remove_original(const char *operand, const char *copy);
