/* store/lock, which keeps --gc from deleting data that an unfinished .cudref refers to. */
#pragma once

#include "pack/archive/request.h"

#define LOCK_WAIT_MESSAGE "waiting for " STORE_LOCK_PATH ", which another process holds"

enum lock_purpose {
    LOCK_ADDING,   /* shared */
    LOCK_DELETING, /* exclusive */
};

/* Takes the lock and holds it until store_close. If that would block, sets `*busy` instead. */
struct error *lock_try(struct store *store, enum lock_purpose purpose, bool *busy);

/* Waits for a lock that was busy. Fails once a stop is requested. */
struct error *lock_wait(struct store *store, enum lock_purpose purpose);

/* Gives up the lock if it is held, and takes it for `purpose`. Tells `warn` if it has to wait. */
struct error *lock_take(struct store *store, enum lock_purpose purpose, warning_listener *warn);
