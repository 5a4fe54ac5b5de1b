#include "pack/archive/id.h"

#include "pack/archive/archive.h"

struct id_search {
    struct store *store;
    bool found;
};

/* A member with no data in this store may be a stray, or belong to an archive further down. */
static struct error *take_id_of_member(void *context, const char *path)
{
    struct id_search *search = context;
    if (search->found)
        return NULL;
    SCOPED(directory_release) struct directory member = {0};
    OWNED(error_free) struct error *error = archive_read_member(path, &member);
    search->found = !error && store_holds_data_of(search->store, &member);
    if (search->found)
        memcpy(search->store->id, member.archive, STORE_ID_SIZE);
    return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
}

/* Reads store/id; or else writes it, from a member or, if `may_invent`, at random. */
static struct error *establish_id(struct store *store, const char *folder, bool may_invent,
                                  warning_listener *warn)
{
    OWNED(error_free) struct error *lost = store_read_id(store);
    const bool damaged = error_is(lost, ERROR_CORRUPT);
    if (!damaged && !error_is(lost, ERROR_FOREIGN))
        return TAKE(lost);
    struct id_search search = {store};
    const struct member_visitor visitor = {take_id_of_member, &search};
    if (archive_recognise(folder))
        TRY(error_ignore(archive_each_member(folder, &visitor), ERROR_SYSTEM));
    if (!search.found)
        TRY(may_invent ? random_fill(store->id, sizeof store->id) : TAKE(lost));
    /* Of several processes that write a missing id at once, the first wins. */
    OWNED(error_free) struct error *error = store_write_id(store, damaged ? OUTFILE_REPLACE : 0);
    if (!error && search.found)
        warn(folder, "warning: " STORE_FOLDER "/id was %s; restored it from the .cudref files",
             damaged ? "damaged" : "missing");
    return error_ignore(TAKE(error), ERROR_EXISTS) ?: store_read_id(store);
}

struct error *archive_open(const char *folder, warning_listener *warn, struct store **opened)
{
    OWNED(store_close) struct store *store = NULL;
    TRY(store_open_without_id(folder, &store) ?: establish_id(store, folder, false, warn));
    *opened = TAKE(store);
    return NULL;
}

struct error *archive_open_or_create(const char *folder, struct permissions permissions,
                                     warning_listener *warn, struct store **opened)
{
    OWNED(store_close) struct store *store = NULL;
    TRY(permissions_create_folder(permissions, folder));
    TRY(store_open_without_id(folder, &store) ?: establish_id(store, folder, true, warn));
    *opened = TAKE(store);
    return NULL;
}

/* A member that finds a store belongs to an archive above this folder, or below it. */
static struct error *take_id_of_orphan(void *context, const char *path)
{
    struct id_search *search = context;
    SCOPED(directory_release) struct directory member = {0};
    OWNED(store_close) struct store *other = NULL;
    OWNED(error_free)
    struct error *error = search->found ? NULL : archive_read_member(path, &member);
    if (!error && member.files.names.count) {
        error = store_find(path, &member, &other);
        search->found = error_is(error, ERROR_STORAGE);
        memcpy(search->store->id, member.archive, STORE_ID_SIZE);
    }
    return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
}

struct error *archive_restore_id(const char *folder, warning_listener *warn)
{
    OWNED(store_close) struct store *store = NULL;
    OWNED(error_free) struct error *lost = archive_open(folder, warn, &store);
    bool inside = false;
    if (!error_is(lost, ERROR_FOREIGN))
        return TAKE(lost);
    TRY(archive_encloses(folder, &inside) ?: store_open_without_id(folder, &store));
    struct id_search search = {store};
    if (!inside)
        TRY(archive_each_member(folder, &(struct member_visitor){take_id_of_orphan, &search}));
    return search.found ? store_write_id(store, 0) : TAKE(lost);
}

bool archive_id_is_wrong(const struct census *census)
{
    bool has_members = false;
    VECTOR_EACH (need, &census->needs)
        has_members |= need->own;
    return has_members && !census->id_is_used;
}

struct error *archive_verify_id(const struct census *census, const struct error *unread)
{
    if (error_is(unread, ERROR_FOREIGN) || error_is(unread, ERROR_CORRUPT))
        return error_new(ERROR_STORAGE, "damaged: " STORE_ID_PATH " is missing or holds no id; "
                                        "--repair, --gc or the next add restores it");
    if (unread)
        return error_new(unread->kind, "%s", unread->message);
    if (archive_id_is_wrong(census))
        return error_new(ERROR_STORAGE,
                         "damaged: no dump has the id in " STORE_ID_PATH "; --repair restores it");
    return NULL;
}

struct error *archive_replace_id(struct store *store)
{
    struct id_search search = {store};
    TRY(archive_each_member(store->folder, &(struct member_visitor){take_id_of_member, &search}));
    return search.found ? store_write_id(store, OUTFILE_REPLACE) : NULL;
}
