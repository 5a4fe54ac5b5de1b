/* Reads the store in spite of damage, by its parity files. Nothing on disk is changed. */
#pragma once

#include "pack/format/store.h"

/* Whether `error` says that stored bytes are wrong, missing or on a bad sector. */
bool error_is_damage(const struct error *error);

/* Is called once for each store file whose damage was mended. Any thread may call it. */
typedef void mend_listener(const char *archive, const struct error *damage);

/* Sets the listener for the whole process; it may be NULL. Do not call this during a read. */
void mend_listen(mend_listener *listener);

/* Opens a store file, which may be lost, through its parity. */
struct error *mend_open_file(const struct store *store, struct store_name name,
                             struct source **file);

/* Like store_fetch, but mends a frame that is damaged or lost if its parity allows. */
struct error *mend_fetch(const struct store *store, const struct frame *frame,
                         struct buffer *stored);

/* Fails if a store file is gone, and no second copy can stand in for it. Reads none of it. */
struct error *mend_check_present(const struct store *store, struct store_name name);

/*
 * Like mend_check_present, for the store files of a frame and of its bases. `deepest` is the
 * greatest depth that the frame may have.
 */
struct error *mend_check_frame_present(const struct store *store, const struct frame *frame,
                                       unsigned deepest);
