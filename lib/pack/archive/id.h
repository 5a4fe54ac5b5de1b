/* Opens an archive for a change. A lost store/id is restored from the .cudref files. */
#pragma once

#include "pack/archive/census.h"
#include "pack/archive/request.h"

/* Fails if there is no id, and no member to take it from. */
struct error *archive_open(const char *folder, warning_listener *warn, struct store **opened);

/* Makes the archive or its id if need be. New folders get `permissions`. */
struct error *archive_open_or_create(const char *folder, struct permissions permissions,
                                     warning_listener *warn, struct store **opened);

/* Whether store/id holds an id that no member has. A flipped bit can leave a well-formed id. */
bool archive_id_is_wrong(const struct census *census);

/* Fails if store/id is missing, damaged or wrong. `unread` is what store_read_id gave. */
struct error *archive_verify_id(const struct census *census, const struct error *unread);

/* Takes the id from a member, and writes it to store/id. */
struct error *archive_replace_id(struct store *store);

/* Lets archive_open succeed for a folder whose members have lost all of store/. */
struct error *archive_restore_id(const char *folder, warning_listener *warn);
