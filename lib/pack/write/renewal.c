#include "pack/write/renewal.h"

#include <fcntl.h>
#include <unistd.h>

/* Another user's file that is this young expires at about the same time as the new dump. */
#define NEW_SECONDS 3600

bool renewal_is_possible(const struct store *store, struct store_name name)
{
    const struct short_text path = store_path(name);
    struct stat status;
    if (fstatat(store->root, path.text, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    return status.st_uid == geteuid() || status.st_mtime > time(NULL) - NEW_SECONDS ||
           faccessat(store->root, path.text, W_OK, AT_EACCESS) == 0;
}

static void touch(const struct store *store, const char *path)
{
    utimensat(store->root, path, NULL, AT_SYMLINK_NOFOLLOW);
}

void renewal_touch(const struct store *store, struct store_name name)
{
    touch(store, store_path(name).text);
    touch(store, store_path_in(STORE_PARITY, name).text);
}

void renewal_touch_all(const struct store *store, const struct store_list *files)
{
    touch(store, STORE_ID_PATH);
    touch(store, STORE_LOCK_PATH);
    VECTOR_EACH (name, &files->names)
        renewal_touch(store, *name);
}
