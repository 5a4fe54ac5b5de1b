#include "pack/archive/health.h"

#include "pack/format/mend.h"
#include "pack/format/parity.h"
#include "pack/format/reader.h"
#include "pack/write/catalog.h"
#include "source/copy.h"

#include <unistd.h>

#define MENDS_IT "--repair mends it from its parity"

static struct error *verify_file(const struct store *store, struct store_name name)
{
    OWNED(source_close) struct source *file = NULL;
    TRY(store_open_file(store, name, &file));
    return error_at(catalog_verify(file), "%s", store_path(name).text);
}

struct error *health_check_file(const struct store *store, struct store_name name, bool *mendable)
{
    *mendable = false;
    OWNED(error_free) struct error *damage = verify_file(store, name);
    /* A bad bit in the version makes a file look like that of a later release. */
    if (!error_is_damage(damage) && !error_is(damage, ERROR_UNSUPPORTED))
        return TAKE(damage);
    OWNED(source_close) struct source *mended = NULL;
    OWNED(error_free)
    struct error *failure = mend_open_file(store, name, &mended) ?: catalog_verify(mended);
    *mendable = !failure;
    return error_is(failure, ERROR_MEMORY) ? TAKE(failure) : TAKE(damage);
}

struct error *health_check_parity(const struct store *store, struct store_name name)
{
    OWNED(source_close) struct source *parity = NULL, *file = NULL;
    TRY(store_open_in(store, STORE_PARITY, name, &parity) ?: store_open_file(store, name, &file));
    return error_at(parity_check(parity, file, name), "%s", store_path_in(STORE_PARITY, name).text);
}

struct casualties {
    const struct save_request *request;
    struct store_list files; /* that are damaged beyond what their parity mends */
    uint64_t count;          /* of the members that are broken */
};

static void casualties_release(struct casualties *casualties)
{
    store_list_release(&casualties->files);
}

/* A member may need a damaged file and still be whole, if it takes nothing from the bad frames. */
static struct error *read_if_affected(const struct casualties *casualties, const char *path)
{
    OWNED(source_close) struct source *dump = NULL;
    TRY(source_open(path, &dump));
    if (dump->loss)
        return TAKE(dump->loss);
    const struct directory *directory = pack_directory(dump);
    if (!directory || !store_list_overlaps(&directory->files, &casualties->files))
        return NULL;
    return source_copy(dump, NULL, &casualties->request->options.work);
}

static struct error *name_if_broken(void *context, const char *path)
{
    struct casualties *casualties = context;
    OWNED(error_free) struct error *error = read_if_affected(casualties, path);
    if (archive_member_is_gone(path, error))
        return NULL;
    if (!error_is_damage(error))
        return error_at(TAKE(error), "%s", path);
    casualties->request->warn(path, "%s", error->message);
    casualties->count++;
    return NULL;
}

struct error *health_report(const struct census *census, const struct store_list *suspect,
                            const struct save_request *request)
{
    const struct store *store = census->store;
    SCOPED(casualties_release) struct casualties casualties = {request};
    VECTOR_EACH (name, &census->needed.names) {
        if (!census_need(census, *name).own ||
            (store_has_file(store, *name) && !store_list_has(suspect, *name)))
            continue;
        bool mendable;
        OWNED(error_free) struct error *damage = health_check_file(store, *name, &mendable);
        if (error_is(damage, ERROR_MEMORY))
            return TAKE(damage);
        if (damage)
            request->warn(store->folder, "warning: %s%s", damage->message,
                          mendable ? "; " MENDS_IT : "");
        if (damage && !mendable)
            TRY(store_list_put(&casualties.files, *name));
    }
    if (casualties.files.names.count)
        TRY(census_each_member(census, &(struct member_visitor){name_if_broken, &casualties}));
    if (!casualties.count)
        return NULL;
    return error_new(ERROR_STORAGE,
                     "%" PRIu64
                     " dump%s cannot be read whole; give --repair a copy of the archive, "
                     "or the dumps themselves",
                     casualties.count, plural(casualties.count));
}

/* An archive without a parity folder is taken for a partial copy, which has not lost any parity. */
static bool parity_is_lost(const struct census *census, struct store_name name)
{
    return census_need(census, name).has_parity &&
           faccessat(census->store->root, STORE_PARITY_FOLDER, F_OK, 0) == 0;
}

static struct error *verify_with_parity(const struct census *census, struct store_name name,
                                        uint64_t *unprotected)
{
    const struct store *store = census->store;
    bool mendable;
    OWNED(error_free) struct error *error = health_check_file(store, name, &mendable);
    if (error)
        return mendable ? error_new(ERROR_STORAGE, "%s; " MENDS_IT, error->message) : TAKE(error);
    if (!store_has(store, STORE_PARITY, name) && !parity_is_lost(census, name)) {
        ++*unprotected;
        return NULL;
    }
    error = health_check_parity(store, name);
    return error_is_damage(error)
               ? error_new(ERROR_STORAGE, "%s; --repair writes it again", error->message)
               : TAKE(error);
}

/*
 * --gc may delete a file while it is being checked. So a missing file is reported only if a new
 * census shows that some member still needs it.
 */
static struct error *verify_doubtful(const struct store *store, const struct store_list *doubtful,
                                     trouble_listener *report)
{
    SCOPED(census_release) struct census census = {0};
    uint64_t unprotected = 0;
    TRY(census_take(store, &census));
    VECTOR_EACH (name, &doubtful->names)
        if (store_list_has(&census.needed, *name))
            report(store->folder, verify_with_parity(&census, *name, &unprotected));
    return NULL;
}

struct error *health_verify_store(const struct census *census, trouble_listener *report,
                                  warning_listener *warn)
{
    const struct store *store = census->store;
    SCOPED(store_list_release) struct store_list names = {0}, doubtful = {0};
    uint64_t unprotected = 0;
    TRY(store_list_place(store, STORE_DATA, &names));
    /* A file that is lost with no parity to stand in was reported with each of its dumps. */
    VECTOR_EACH (name, &census->needed.names)
        if (store_has(store, STORE_WAITING, *name) || store_has(store, STORE_PARITY, *name))
            TRY(store_list_put(&names, *name));
    VECTOR_EACH (name, &names.names) {
        OWNED(error_free) struct error *error = verify_with_parity(census, *name, &unprotected);
        if (error && !store_has_file(store, *name))
            TRY(store_list_put(&doubtful, *name));
        else
            report(store->folder, TAKE(error));
    }
    if (unprotected)
        warn(store->folder, "warning: %" PRIu64 " store file%s no parity; --repair adds it",
             unprotected, unprotected == 1 ? " has" : "s have");
    return doubtful.names.count ? verify_doubtful(store, &doubtful, report) : NULL;
}
