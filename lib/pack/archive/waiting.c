#include "pack/archive/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define WAITING_SECONDS (WAITING_DAYS * 24 * 3600)

/* Only the file's time counts. It is not empty, or `find -empty -delete` would restart the wait. */
#define SINCE_TEXT "The time of this file is when its namesake was freed.\n"

static struct error *remove_from(const struct store *store, enum store_place place,
                                 struct store_name name)
{
    const struct short_text path = store_path_in(place, name);
    if (unlinkat(store->root, path.text, 0) < 0 && errno != ENOENT)
        return error_system("cannot remove %s", path.text);
    return NULL;
}

static struct error *move(const struct store *store, struct store_name name, enum store_place from,
                          enum store_place to)
{
    const struct short_text old = store_path_in(from, name), new = store_path_in(to, name);
    SCOPED(fd_close) int folder = -1;
    TRY(store_open_folder(store, new.text, &folder));
    if (renameat(store->root, old.text, folder, path_base(new.text)) < 0)
        return error_system("cannot move %s", old.text);
    return NULL;
}

/*
 * Records the time in a separate marker file, because only a store file's owner can set its time.
 * The marker needs no sync: if it is lost, the wait only starts again.
 */
static struct error *note_time(const struct store *store, struct store_name name)
{
    const struct short_text path = store_path_in(STORE_SINCE, name);
    SCOPED(fd_close) int folder = -1;
    OWNED(outfile_close) struct outfile *file = NULL;
    TRY(store_open_folder(store, path.text, &folder));
    TRY(outfile_create_at(folder, path_base(path.text), store->permissions, OUTFILE_REPLACE,
                          &file));
    return outfile_write(file, SINCE_TEXT, strlen(SINCE_TEXT)) ?: outfile_commit(file);
}

struct error *waiting_start(const struct store *store, struct store_name name)
{
    const bool in_use = store_has(store, STORE_DATA, name);
    if (in_use || !store_has(store, STORE_SINCE, name))
        TRY(note_time(store, name));
    return in_use ? move(store, name, STORE_DATA, STORE_WAITING) : NULL;
}

struct error *waiting_cancel(const struct store *store, struct store_name name)
{
    TRY(remove_from(store, STORE_SINCE, name));
    if (!store_has(store, STORE_WAITING, name))
        return NULL;
    /* A copy that was made without deleting has the file in both places. */
    return store_has(store, STORE_DATA, name) ? remove_from(store, STORE_WAITING, name)
                                              : move(store, name, STORE_WAITING, STORE_DATA);
}

struct error *waiting_is_over(const struct store *store, struct store_name name, bool *over)
{
    struct stat since;
    TRY(store_examine(store, STORE_SINCE, name, &since));
    *over = since.st_mode && since.st_mtime <= time(NULL) - WAITING_SECONDS &&
            !store_has(store, STORE_DATA, name);
    return NULL;
}

/* The parity goes after the file, so that a kill leaves no file without it. */
struct error *waiting_delete(const struct store *store, struct store_name name)
{
    for (enum store_place place = STORE_DATA; place < STORE_PLACE_COUNT; place++)
        TRY(remove_from(store, place, name));
    return NULL;
}

struct error *waiting_measure(const struct store *store, uint64_t *total)
{
    SCOPED(store_list_release) struct store_list waiting = {0};
    TRY(store_list_place(store, STORE_SINCE, &waiting));
    TRY(store_list_place(store, STORE_WAITING, &waiting));
    *total = 0;
    VECTOR_EACH (name, &waiting.names) {
        uint64_t size = 0;
        TRY(store_measure(store, STORE_WAITING, *name, &size));
        *total += size;
    }
    return NULL;
}
