/*
 * Store files are mended first, byte for byte, which heals all of their dumps at once. Only the
 * members that need a file beyond mending are rewritten. Repair holds only the shared lock, so
 * dumps can be added meanwhile.
 */
#include "pack/archive/repair.h"

#include "pack/archive/gc.h"
#include "pack/archive/healing.h"
#include "pack/archive/health.h"
#include "pack/archive/id.h"
#include "pack/archive/lock.h"
#include "pack/archive/rebuild.h"
#include "pack/archive/waiting.h"
#include "pack/format/mend.h"
#include "pack/write/protection.h"

struct repair {
    const struct save_request *request;
    struct repair_totals *totals;
    VECTOR(struct store *) stores; /* the archive's own, and then those of its copies */
    struct store_list ruined;      /* files that cannot be mended */
    bool trouble;                  /* some file could not be examined or written */
};

static void repair_release(struct repair *repair)
{
    VECTOR_EACH (store, &repair->stores)
        store_close(*store);
    free(repair->stores.items);
    store_list_release(&repair->ruined);
}

static struct error *open_stores(struct repair *repair, const char *folder,
                                 const char *const *helpers, size_t count)
{
    TRY(VECTOR_RESERVE(&repair->stores, count + 1));
    if (count)
        TRY(archive_restore_id(folder, repair->request->warn));
    TRY(archive_open(folder, repair->request->warn, repair->stores.items));
    repair->stores.count = 1;
    for (size_t i = 0; i < count; i++) {
        if (!archive_recognise(helpers[i]))
            continue;
        TRY(store_open_without_id(helpers[i], &repair->stores.items[repair->stores.count]));
        repair->stores.count++;
    }
    return NULL;
}

static struct error *repair_parity(struct repair *repair, struct store_name name)
{
    const struct store *store = repair->stores.items[0];
    OWNED(error_free) struct error *damage = health_check_parity(store, name);
    if (!error_is_damage(damage))
        return TAKE(damage);
    TRY(protection_add(store, name));
    repair->totals->protected ++;
    return NULL;
}

static struct error *repair_file(struct repair *repair, struct store_name name)
{
    bool mendable, rebuilt;
    OWNED(error_free)
    struct error *damage = health_check_file(repair->stores.items[0], name, &mendable);
    if (!damage)
        return repair_parity(repair, name);
    if (!error_is_damage(damage) && !error_is(damage, ERROR_UNSUPPORTED))
        return TAKE(damage);
    TRY(rebuild_file(repair->stores.items, repair->stores.count, name, &rebuilt));
    if (!rebuilt)
        return store_list_put(&repair->ruined, name);
    repair->totals->mended++;
    return repair_parity(repair, name);
}

static struct error *repair_files(struct repair *repair, const struct census *census)
{
    SCOPED(store_list_release) struct store_list names = {0};
    TRY(store_list_place(census->store, STORE_DATA, &names));
    VECTOR_EACH (name, &census->needed.names)
        if (census_need(census, *name).own)
            TRY(store_list_put(&names, *name));
    VECTOR_EACH (name, &names.names) {
        OWNED(error_free) struct error *error = repair_file(repair, *name);
        if (error_is(error, ERROR_MEMORY))
            return TAKE(error);
        if (error)
            repair->request->warn(census->store->folder, "%s", error->message);
        repair->trouble |= error != NULL;
    }
    return NULL;
}

/* Once no member needs a ruined file, it waits like any other that is freed. */
static struct error *retire_ruined(const struct repair *repair)
{
    const struct store *store = repair->stores.items[0];
    SCOPED(census_release) struct census census = {0};
    TRY(census_take(store, &census) ?: gc_keep_needed(&census));
    VECTOR_EACH (name, &repair->ruined.names)
        if (!store_list_has(&census.needed, *name) && store_has(store, STORE_DATA, *name))
            TRY(waiting_start(store, *name));
    return NULL;
}

struct error *repair_archive(const char *folder, const char *const *helpers, size_t helper_count,
                             const struct save_request *request, struct repair_totals *totals)
{
    SCOPED(repair_release) struct repair repair = {request, totals};
    SCOPED(census_release) struct census census = {0};
    TRY(open_stores(&repair, folder, helpers, helper_count));
    struct store *store = repair.stores.items[0];
    TRY(lock_take(store, LOCK_ADDING, request->warn) ?: census_take(store, &census));
    if (archive_id_is_wrong(&census))
        TRY(archive_replace_id(store));
    TRY(gc_keep_needed(&census) ?: repair_files(&repair, &census));
    struct healing_totals healing = {0};
    TRY(healing_run(&census, &(struct rewrite){store, &request->options, &repair.ruined},
                    &(struct healing_help){helpers, helper_count, request->warn}, &healing));
    if (repair.ruined.names.count || healing.healed)
        TRY(retire_ruined(&repair));
    totals->healed = healing.healed;
    totals->finished = true;
    if (healing.broken)
        return error_new(ERROR_STORAGE,
                         "%" PRIu64 " dump%s could not be healed; name a copy of the archive, or a "
                         "dump that has the lost bytes",
                         healing.broken, plural(healing.broken));
    return repair.trouble ? error_new(ERROR_STORAGE, "the files above were left as they are")
                          : NULL;
}
