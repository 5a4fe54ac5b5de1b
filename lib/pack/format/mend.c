#include "pack/format/mend.h"

#include "pack/format/parity.h"

#include <errno.h>
#include <pthread.h>

/* Many dumps may share a damaged store file, so remember which files were reported already. */
static struct {
    pthread_mutex_t lock;
    mend_listener *listener;
    struct store_list told;
} mending = {PTHREAD_MUTEX_INITIALIZER};

bool error_is_damage(const struct error *error)
{
    /* File systems with their own checksums report a mismatch as EBADMSG or EUCLEAN. */
    return error_is(error, ERROR_STORAGE) ||
           (error_is(error, ERROR_SYSTEM) &&
            (error->number == EIO || error->number == EBADMSG || error->number == EUCLEAN));
}

void mend_listen(mend_listener *listener)
{
    mending.listener = listener;
}

static void tell(const struct store *store, struct store_name name, const struct error *damage)
{
    pthread_mutex_lock(&mending.lock);
    if (mending.listener && !store_list_has(&mending.told, name)) {
        error_free(store_list_put(&mending.told, name));
        mending.listener(store->folder, damage);
    }
    pthread_mutex_unlock(&mending.lock);
}

struct error *mend_open_file(const struct store *store, struct store_name name,
                             struct source **mended)
{
    OWNED(source_close) struct source *parity = NULL, *file = NULL;
    TRY(store_open_in(store, STORE_PARITY, name, &parity));
    OWNED(error_free) struct error *lost = store_open_file(store, name, &file);
    if (lost && !error_is_damage(lost))
        return TAKE(lost);
    return parity_mend(&parity, &file, name, mended);
}

struct error *mend_fetch(const struct store *store, const struct frame *frame,
                         struct buffer *stored)
{
    OWNED(error_free) struct error *damage = store_fetch(store, frame, stored);
    if (!error_is_damage(damage))
        return TAKE(damage);
    OWNED(source_close) struct source *mended = NULL;
    OWNED(error_free)
    struct error *failure =
        mend_open_file(store, frame->file, &mended) ?: frame_fetch(mended, frame, stored);
    if (failure)
        return error_is(failure, ERROR_MEMORY) ? TAKE(failure) : TAKE(damage);
    tell(store, frame->file, damage);
    return NULL;
}

struct error *mend_check_present(const struct store *store, struct store_name name)
{
    if (store_has_file(store, name))
        return NULL;
    /* Only parity that is a whole copy can give a block without the rest of its column. */
    OWNED(source_close) struct source *mended = NULL;
    OWNED(error_free)
    struct error *error =
        mend_open_file(store, name, &mended) ?: source_read(mended, 0, &(uint8_t){0}, 1);
    return error_is_damage(error) ? store_error_missing(STORE_DATA, name) : TAKE(error);
}

/* NOLINTNEXTLINE(misc-no-recursion): each base is less deep than the frame above it. */
struct error *mend_check_frame_present(const struct store *store, const struct frame *frame,
                                       unsigned deepest)
{
    SCOPED(bases_release) struct bases bases = {0};
    TRY(mend_check_present(store, frame->file));
    OWNED(error_free) struct error *unknown = store_read_bases(store, frame, deepest, &bases);
    for (size_t i = 0; !unknown && i < bases.count; i++)
        TRY(mend_check_frame_present(store, &bases.frames[i], bases.depth - 1));
    return error_is(unknown, ERROR_MEMORY) ? TAKE(unknown) : NULL;
}
