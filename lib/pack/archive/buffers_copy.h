/* Takes a dump's buffers file along to its pack, its .cudref or its unpacked copy. */
#pragma once

#include "pack/archive/request.h"
#include "source/beside.h"

/*
 * Gives the dump at `copy` a buffers file of its own, tied to it, if the original dump has one.
 * `home` is the original's path, as source_home gives it.
 */
struct error *buffers_copy(const char *home, const char *copy, const struct save_request *request);

/* Like buffers_copy, for a buffers `file` that the crashed process itself handed over. */
struct error *buffers_adopt(const char *file, const char *copy, const struct save_request *request);

/*
 * After `operand` was deleted, deletes its buffers file too, provided that `copy` has a file with
 * the same buffers and no other dump uses the original file.
 */
struct error *buffers_remove_original(const char *operand, const char *copy);
