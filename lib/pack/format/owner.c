#include "pack/format/owner.h"

#include <unistd.h>

bool store_holds_data_of(const struct store *store, const struct directory *member)
{
    VECTOR_EACH (name, &member->files.names)
        for (enum store_place place = STORE_DATA; place <= STORE_PARITY; place++)
            if (faccessat(store->root, store_path_in(place, *name).text, F_OK, 0) == 0)
                return true;
    return false;
}

bool store_owns(const struct store *store, const struct directory *member)
{
    return memcmp(store->id, member->archive, sizeof store->id) == 0 ||
           store_holds_data_of(store, member);
}

/* Leaves `*found` NULL if no folder above the absolute path has the store. Overwrites the path. */
static struct error *search_above(char *path, const struct directory *member,
                                  struct error **refusal, struct store **found)
{
    for (const char *above; !*found && (above = path_climb(path));) {
        OWNED(store_close) struct store *store = NULL;
        OWNED(error_free) struct error *error = store_open_without_id(above, &store);
        if (store)
            error = store_read_id(store);
        if (error_is(error, ERROR_MEMORY))
            return TAKE(error);
        if (store && store_owns(store, member))
            *found = TAKE(store);
        else if (!*refusal && !error_is(error, ERROR_FOREIGN))
            *refusal = error_new(ERROR_STORAGE, "this .cudref cannot use the store in %s/: %s",
                                 path, error ? error->message : "it belongs to another archive");
    }
    return NULL;
}

/* An absolute path that still leads through the links by which the user came. */
static struct error *path_as_given(const char *path, char **absolute)
{
    if (*path == '/')
        return string_copy(absolute, path);
    OWNED(free) char *here = get_current_dir_name();
    return here ? path_join(absolute, here, path, "") : error_system("cannot look for the archive");
}

struct error *store_find(const char *path, const struct directory *member, struct store **found)
{
    OWNED(free) char *real = realpath(path, NULL), *given = NULL;
    if (!real)
        return error_system("cannot look for the archive");
    OWNED(error_free) struct error *refusal = NULL;
    TRY(search_above(real, member, &refusal, found));
    /* The member may lie outside the archive, and be linked into it. */
    if (!*found && !strstr(path, "../"))
        TRY(path_as_given(path, &given) ?: search_above(given, member, &refusal, found));
    if (*found)
        return NULL;
    return TAKE(refusal)
               ?: error_new(ERROR_STORAGE,
                            "this .cudref is without its store: no folder above it has the "
                            "archive's store/. To take a dump out of an archive, pack it there");
}
