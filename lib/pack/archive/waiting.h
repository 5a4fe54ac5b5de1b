/*
 * A store file that is freed waits in store/waiting/ for seven days before it is deleted. Readers
 * still find it there, so a .cudref that comes back within that time has lost nothing.
 */
#pragma once

#include "pack/format/store.h"

#define WAITING_DAYS 7
#define WAITING_MESSAGE "is waiting to be deleted, 7 days after it was freed or by --gc --now"

/* Moves a file out of use, unless it waits already, and notes when. */
struct error *waiting_start(const struct store *store, struct store_name name);

/* Puts a file back into use, if it waits. */
struct error *waiting_cancel(const struct store *store, struct store_name name);

struct error *waiting_is_over(const struct store *store, struct store_name name, bool *over);

/* Deletes a file that is in use or waiting, with its parity. */
struct error *waiting_delete(const struct store *store, struct store_name name);

/* The bytes of all that waits, with its parity. */
struct error *waiting_measure(const struct store *store, uint64_t *size);
