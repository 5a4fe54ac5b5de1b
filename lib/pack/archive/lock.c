#include "pack/archive/lock.h"

#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define POLL_MICROSECONDS 20000

static struct error *open_lock(struct store *store)
{
    SCOPED(fd_close) int folder = -1;
    TRY(folder_open_beneath(store->root, STORE_LOCK_PATH, NULL, &folder));
    const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const char *name = path_base(STORE_LOCK_PATH);
    store->lock = openat(folder, name, flags | O_RDWR | O_CREAT, store->permissions.mode | 0600);
    if (store->lock >= 0)
        file_share(store->root, store->lock, DEFFILEMODE);
    else if (errno == EACCES)
        store->lock = openat(folder, name, flags | O_RDONLY); /* another user made it */
    return store->lock < 0 ? error_system("cannot open " STORE_LOCK_PATH) : NULL;
}

struct error *lock_try(struct store *store, enum lock_purpose purpose, bool *busy)
{
    *busy = false;
    if (store->lock < 0)
        TRY(open_lock(store));
    if (flock(store->lock, (purpose == LOCK_ADDING ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
        return NULL;
    /* Where there are no locks, --gc cannot run either, and so adding is safe. */
    if (purpose == LOCK_ADDING && (errno == ENOSYS || errno == EOPNOTSUPP))
        return NULL;
    *busy = errno == EWOULDBLOCK || errno == EINTR;
    return *busy ? NULL : error_system("cannot lock " STORE_LOCK_PATH);
}

struct error *lock_wait(struct store *store, enum lock_purpose purpose)
{
    for (bool busy = true; busy;) {
        if (stop_requested())
            return error_new(ERROR_INTERRUPTED, "interrupted");
        usleep(POLL_MICROSECONDS);
        TRY(lock_try(store, purpose, &busy));
    }
    return NULL;
}

struct error *lock_take(struct store *store, enum lock_purpose purpose, warning_listener *warn)
{
    bool busy = false;
    /* Drop the shared lock first: two processes that both upgrade would deadlock. */
    fd_close(&store->lock);
    TRY(lock_try(store, purpose, &busy));
    if (!busy)
        return NULL;
    warn(store->folder, LOCK_WAIT_MESSAGE);
    return lock_wait(store, purpose);
}
