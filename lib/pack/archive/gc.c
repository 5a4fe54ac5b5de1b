#include "pack/archive/gc.h"

#include "base/folder.h"
#include "pack/archive/health.h"
#include "pack/archive/id.h"
#include "pack/archive/lock.h"
#include "pack/archive/replacement.h"
#include "pack/archive/waiting.h"
#include "pack/write/renewal.h"

#include <errno.h>

struct error *gc_keep_needed(const struct census *census)
{
    const struct store *store = census->store;
    SCOPED(store_list_release) struct store_list waiting = {0};
    TRY(store_list_place(store, STORE_WAITING, &waiting));
    TRY(store_list_place(store, STORE_SINCE, &waiting));
    VECTOR_EACH (name, &census->needed.names) {
        struct stat status;
        if (store_list_has(&waiting, *name))
            TRY(waiting_cancel(store, *name));
        TRY(store_examine(store, STORE_DATA, *name, &status));
        if (status.st_mtime < census_need(census, *name).newest)
            renewal_touch(store, *name);
    }
    return NULL;
}

/* While members keep moving, one may have been missed. Then nothing is deleted. */
static struct error *free_file(const struct census *census, struct store_name name, bool now,
                               struct gc_totals *totals)
{
    const struct store *store = census->store;
    const bool in_use = store_has(store, STORE_DATA, name);
    bool due = now;
    uint64_t size = 0;
    TRY(store_measure(store, in_use ? STORE_DATA : STORE_WAITING, name, &size));
    if (!now)
        TRY(waiting_is_over(store, name, &due));
    const bool deletes = due && census->settled;
    OWNED(error_free)
    struct error *error = deletes ? waiting_delete(store, name) : waiting_start(store, name);
    if (error_is(error, ERROR_SYSTEM) && !deletes &&
        (error->number == ENOSPC || error->number == EDQUOT))
        return error_new(ERROR_SYSTEM, "%s; --now needs no room", error->message);
    TRY(TAKE(error));
    totals->files += in_use;
    totals->bytes += in_use ? size : 0;
    totals->expired += deletes && !in_use ? size : 0;
    totals->postponed |= due && !deletes;
    return NULL;
}

/* What a killed writer leaves, on file systems that have no nameless files. */
static struct error *sweep_unfinished(void *context, struct folder_entry *entry)
{
    if (S_ISREG(entry->status.st_mode) && text_after(entry->name, TEMPORARY_PREFIX))
        return folder_remove(entry->parent, entry->name);
    return NULL;
}

struct error *gc_collect(const struct census *census, bool now, const struct store_list *unused,
                         struct gc_totals *totals)
{
    const struct store *store = census->store;
    if (census->unreadable)
        return error_new(census->unreadable->kind, "nothing was freed, because %s",
                         census->unreadable->message);
    SCOPED(store_list_release) struct store_list all = {0};
    OWNED(free) char *store_folder = NULL;
    TRY(path_join(&store_folder, store->folder, STORE_FOLDER, ""));
    TRY(folder_walk(store_folder, &(struct folder_visitor){sweep_unfinished}));
    store_prepare_waiting(store);
    TRY(gc_keep_needed(census));
    for (enum store_place place = STORE_DATA; place < STORE_PLACE_COUNT; place++)
        TRY(store_list_place(store, place, &all));
    totals->postponed = false;
    VECTOR_EACH (name, &all.names)
        if (!store_list_has(&census->needed, *name))
            TRY(free_file(census, *name, now || (unused && store_list_has(unused, *name)), totals));
    /* An earlier form that cannot be dropped only takes a little room until the next time. */
    VECTOR_EACH (path, &census->rewritten)
        error_free(replacement_drop_earlier(store, *path));
    return waiting_measure(store, &totals->waiting);
}

struct error *gc_archive(const char *folder, const struct save_request *request,
                         struct gc_totals *totals)
{
    OWNED(store_close) struct store *store = NULL;
    SCOPED(census_release) struct census census = {0};
    TRY(archive_open(folder, request->warn, &store));
    TRY(lock_take(store, LOCK_DELETING, request->warn) ?: census_take(store, &census));
    TRY(gc_collect(&census, request->now, NULL, totals));
    return health_report(&census, &(struct store_list){0}, request);
}
