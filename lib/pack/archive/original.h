/* The input of a pack or an unpack: whether a copy equals it, and deleting it for --rm. */
#pragma once

#include "base/progress.h"
#include "source/source.h"

/*
 * Whether the member has the same bytes as the operand; false if it is missing or damaged. `opened`
 * is the operand's source, or NULL if the operand must be opened again.
 */
struct error *original_is_archived(const char *operand, struct source *opened, const char *member,
                                   const struct work_options *work, bool *equal);

/* Fails unless --rm could delete `operand` once it is copied to `copy`. */
struct error *original_check_removable(const char *operand, const char *copy);

/* Deletes `operand`, with its buffers file, if the file at `copy` stands for the same bytes. */
struct error *original_remove(const char *operand, const char *copy,
                              const struct work_options *work);
