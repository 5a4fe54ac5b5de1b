/*
 * Scratch file systems, and `find -mtime +90 -delete`, remove files by their age. So a store file
 * must look at least as young as each dump that rests on it.
 */
#pragma once

#include "pack/format/store.h"

/* Whether a new dump may rest on this file: it is in use, and we may touch it or it is new. */
bool renewal_is_possible(const struct store *store, struct store_name name);

/* Gives a file and its parity the present time, as far as we are allowed to. */
void renewal_touch(const struct store *store, struct store_name name);

/* The same for each of these, and for the store's id and lock. */
void renewal_touch_all(const struct store *store, const struct store_list *files);
