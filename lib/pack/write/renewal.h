/*
 * Scratch file systems, and `find -mtime +90 -delete`, remove files by their age. So a store file
 * must look at least as young as each dump that rests on it.
 */
#pragma once

#include "pack/format/store.h"

/*
 * Whether a new dump may share this file's data. The file must be in use, and must either be less
 * than an hour old or allow us to update its time.
 */
bool renewal_is_possible(const struct store *store, struct store_name name);

/* Gives a file and its parity the present time, as far as we are allowed to. */
void renewal_touch(const struct store *store, struct store_name name);

/* Calls renewal_touch for each of `files`, and also touches store/id and store/lock. */
void renewal_touch_all(const struct store *store, const struct store_list *files);
