/*
 * The work is done in rounds, to limit the extra disk space that it needs. Each round chooses some
 * wasteful store files, and writes replacements for the members that need them. It holds the shared
 * lock meanwhile, like any writer. It takes the exclusive lock only to install the replacements and
 * to free the files that are then unneeded.
 */
#include "pack/archive/compact.h"

#include "pack/archive/health.h"
#include "pack/archive/id.h"
#include "pack/archive/lock.h"
#include "pack/archive/replacement.h"
#include "pack/archive/waste.h"
#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "source/copy.h"

#include <sys/statvfs.h>

/* Each round may read the same dumps again, so a large store gets large rounds. */
#define LEAST_ROUND GIB(1)
#define ROUND_SHARE 10

/* A larger .cudref that lists no store files holds data that it could share. */
#define LARGEST_UNSHARED KIB(64)

struct compaction {
    const struct save_request *request;
    struct compact_totals *totals;
    struct store *store;
    struct waste waste;
    size_t next_file;          /* among those of `waste` */
    struct store_list avoided; /* the files of all rounds so far */
    struct census census;      /* the latest */
    uint64_t disk_room;        /* how much more it may write, while what it frees has to wait */
    bool damage_found;
};

struct round {
    struct compaction *compaction;
    uint64_t room; /* how much more it may write */
    struct store_list chosen;
    VECTOR(struct replacement) replacements;
    struct store_list existing; /* the store's files at the start */
    struct store_list needed;   /* by its members, once the replacements are installed */
    struct store_findings findings;
    uint64_t added, released; /* the sizes of the files that would come and go */
};

static void compaction_release(struct compaction *compaction)
{
    store_close(compaction->store);
    waste_release(&compaction->waste);
    store_list_release(&compaction->avoided);
    census_release(&compaction->census);
}

static void round_release(struct round *round)
{
    VECTOR_EACH (replacement, &round->replacements)
        replacement_release(replacement);
    free(round->replacements.items);
    store_list_release(&round->chosen);
    store_list_release(&round->existing);
    store_list_release(&round->needed);
    store_list_release(&round->findings.created);
    store_list_release(&round->findings.suspect);
}

/* An earlier form counts as freed already: it waits, like the store files that it needs. */
static uint64_t old_size(const struct replacement *member)
{
    return (uint64_t)member->status.st_size - member->old.earlier.size;
}

static struct error *lock_for(const struct compaction *compaction, enum lock_purpose purpose)
{
    return lock_take(compaction->store, purpose, compaction->request->warn);
}

static struct error *collect(struct compaction *compaction, const struct store_list *unused)
{
    census_release(&compaction->census);
    compaction->census = (struct census){0};
    TRY(census_take(compaction->store, &compaction->census));
    return gc_collect(&compaction->census, compaction->request->now, unused,
                      &compaction->totals->collected);
}

/* Half of the disk's room is left to those who add dumps meanwhile. */
static uint64_t room_on_disk(const struct compaction *compaction)
{
    struct statvfs disk;
    if (fstatvfs(compaction->store->root, &disk) < 0)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize / 2;
}

static uint64_t room_for_round(const struct compaction *compaction)
{
    const uint64_t wanted = max_u64(LEAST_ROUND, compaction->waste.store_size / ROUND_SHARE);
    return min_u64(min_u64(wanted, compaction->disk_room), room_on_disk(compaction));
}

/* Chooses as many files as the round has room for, counting their live data, and at least one. */
static struct error *choose_files(struct round *round)
{
    struct compaction *compaction = round->compaction;
    while (compaction->next_file < compaction->waste.files.count) {
        const struct wasteful_file *file = &compaction->waste.files.items[compaction->next_file];
        const uint64_t kept = file->size - file->wasted;
        if (kept > round->room && round->chosen.names.count)
            break;
        if (kept > compaction->disk_room) {
            compaction->request->warn(compaction->store->folder,
                                      "warning: the disk has no room to compact more while freed "
                                      "files wait; --now deletes them at once");
            compaction->next_file = compaction->waste.files.count;
            break;
        }
        round->room -= min_u64(kept, round->room);
        compaction->disk_room -= compaction->request->now ? 0 : kept;
        TRY(store_list_put(&round->chosen, file->name));
        TRY(store_list_put(&compaction->avoided, file->name));
        compaction->next_file++;
    }
    return NULL;
}

/* A stream that could not have the lock holds all of its own data. */
static bool is_unshared(const struct replacement *member, const struct store *store)
{
    return !member->old.files.names.count && (uint64_t)member->status.st_size > LARGEST_UNSHARED &&
           memcmp(member->old.archive, store->id, sizeof store->id) == 0;
}

/* A member that lies outside is not rewritten, and so keeps its files. */
static struct error *keep_files_of_linked(struct round *round)
{
    VECTOR_EACH (link, &round->compaction->census.linked) {
        OWNED(source_close) struct source *dump = NULL;
        OWNED(error_free) struct error *error = source_open(*link, &dump);
        if (!error && pack_directory(dump))
            TRY(store_list_merge(&round->needed, &pack_directory(dump)->files));
    }
    return NULL;
}

static struct error *choose_member(void *context, const char *path)
{
    struct round *round = context;
    TRY(VECTOR_PUSH(&round->replacements, (struct replacement){0}));
    struct replacement *member = &round->replacements.items[round->replacements.count - 1];
    OWNED(error_free) struct error *error = replacement_start(member, path);
    if (error && !archive_member_is_gone(path, error))
        return error_at(TAKE(error), "%s", path);
    const uint64_t size = (uint64_t)member->status.st_size;
    if (!error && is_unshared(member, round->compaction->store) && size <= round->room) {
        round->room -= size;
    } else if (error || !store_list_overlaps(&member->old.files, &round->chosen)) {
        TRY(store_list_merge(&round->needed, &member->old.files));
        replacement_release(member);
        round->replacements.count--;
    }
    return NULL;
}

/*
 * Rewrite the newest dump first. An older dump's new store files then hold only data that no newer
 * dump needs, and can be freed when the older dump is removed.
 */
static int compare_newest_first(const void *a, const void *b)
{
    const struct timespec left = ((const struct replacement *)a)->status.st_mtim,
                          right = ((const struct replacement *)b)->status.st_mtim;
    return compare_u64((uint64_t)right.tv_sec, (uint64_t)left.tv_sec)
               ?: compare_u64((uint64_t)right.tv_nsec, (uint64_t)left.tv_nsec);
}

/* Takes over `error`, which came from reading a member. Damage does not end the work. */
static struct error *pass_over_damage(struct compaction *compaction, const char *member,
                                      struct error *failure)
{
    OWNED(error_free) struct error *error = failure;
    if (archive_member_is_gone(member, error) || error_is(error, ERROR_EXISTS))
        return NULL;
    if (!error_is_damage(error) && !error_is(error, ERROR_UNSUPPORTED))
        return error_at(TAKE(error), "%s", member);
    compaction->request->warn(member, "%s", error->message);
    compaction->damage_found = true;
    return NULL;
}

static struct error *write_replacement(struct round *round, struct replacement *member)
{
    struct compaction *compaction = round->compaction;
    const struct rewrite rewrite = {compaction->store, &compaction->request->options,
                                    &compaction->avoided, &round->findings,
                                    !compaction->request->now};
    OWNED(source_close) struct source *dump = NULL;
    return pass_over_damage(compaction, member->member,
                            replacement_open_old(member, &dump)
                                ?: replacement_write(member, dump, &rewrite));
}

static struct error *note_existing(void *context, struct store_name name, uint64_t size)
{
    struct round *round = context;
    return store_list_put(&round->existing, name);
}

static struct error *count_file(void *context, struct store_name name, uint64_t size)
{
    struct round *round = context;
    const bool needed = store_list_has(&round->needed, name);
    const bool existed = store_list_has(&round->existing, name);
    if (needed && !existed)
        round->added += size;
    /* This counts the chosen files, and also files that were coded against them. */
    if (!needed && existed)
        round->released += size;
    return NULL;
}

/*
 * Also avoids files that are largely coded against the avoided files. Otherwise the replacements
 * would keep such a file alive for the few frames in it that have no bases.
 */
static struct error *avoid_dependent_files(const struct round *round)
{
    struct compaction *compaction = round->compaction;
    SCOPED(store_list_release) struct store_list files = {0};
    VECTOR_EACH (member, &round->replacements)
        TRY(store_list_merge(&files, &member->old.files));
    VECTOR_EACH (name, &files.names) {
        bool follows = false;
        TRY(waste_follows(compaction->store, *name, &compaction->avoided, &follows));
        if (follows)
            TRY(store_list_put(&compaction->avoided, *name));
    }
    return NULL;
}

static struct error *write_replacements(struct round *round)
{
    struct compaction *compaction = round->compaction;
    TRY(archive_each_store_file(compaction->store, note_existing, round));
    TRY(keep_files_of_linked(round) ?: avoid_dependent_files(round));
    VECTOR_SORT(&round->replacements, compare_newest_first);
    VECTOR_EACH (member, &round->replacements) {
        TRY(write_replacement(round, member));
        TRY(store_list_merge(&round->needed,
                             member->path ? &member->new.files : &member->old.files));
    }
    return archive_each_store_file(compaction->store, count_file, round);
}

/* The estimate may be wrong, or the old files packed at a higher level. */
static bool saves_room(const struct round *round)
{
    uint64_t before = round->released, after = round->added;
    VECTOR_EACH (member, &round->replacements) {
        before += member->path ? old_size(member) : 0;
        after += member->size;
    }
    /* With no file chosen, the members are unshared: later dumps gain by sharing their data. */
    return after < before || !round->chosen.names.count;
}

static struct error *install_replacements(const struct round *round)
{
    struct compact_totals *totals = round->compaction->totals;
    VECTOR_EACH (member, &round->replacements) {
        bool installed = false;
        if (member->path)
            TRY(error_at(replacement_install(member, round->compaction->store, &installed), "%s",
                         member->member));
        totals->dumps += installed;
        totals->replaced += installed ? old_size(member) : 0;
        totals->written += installed ? member->size : 0;
    }
    return NULL;
}

static struct error *run_round(struct compaction *compaction)
{
    SCOPED(round_release) struct round round = {compaction, room_for_round(compaction)};
    TRY(choose_files(&round) ?: lock_for(compaction, LOCK_ADDING));
    TRY(archive_each_member(compaction->store->folder,
                            &(struct member_visitor){choose_member, &round}));
    if (!round.replacements.count)
        return NULL;
    OWNED(error_free) struct error *unwritten = write_replacements(&round);
    compaction->totals->written += round.added;
    VECTOR_EACH (name, &round.findings.suspect.names)
        if (!store_list_has(&compaction->avoided, *name))
            TRY(store_list_put(&compaction->waste.suspect, *name));
    TRY(lock_for(compaction, LOCK_DELETING));
    const bool installs = !unwritten && saves_room(&round);
    if (installs)
        TRY(install_replacements(&round));
    /* If the round was not installed, its store files may have filled the disk: delete them now. */
    OWNED(error_free)
    struct error *uncollected = collect(compaction, installs ? NULL : &round.findings.created);
    return TAKE(unwritten) ?: TAKE(uncollected);
}

static struct error *read_whole(const char *member, const struct work_options *work)
{
    OWNED(source_close) struct source *dump = NULL;
    return source_open(member, &dump) ?: source_copy(dump, NULL, work);
}

/* All of the code is checked too: it is small, and one bad frame of it breaks the most dumps. */
static struct error *report_damage(struct compaction *compaction)
{
    const struct save_request *request = compaction->request;
    struct store_list *suspect = &compaction->waste.suspect;
    VECTOR_EACH (member, &compaction->waste.damaged)
        TRY(pass_over_damage(compaction, *member, read_whole(*member, &request->options.work)));
    VECTOR_EACH (name, &compaction->census.needed.names)
        if (name->category == CATEGORY_CODE)
            TRY(store_list_put(suspect, *name));
    TRY(health_report(&compaction->census, suspect, request));
    return compaction->damage_found
               ? error_new(ERROR_STORAGE, "the dumps above were left as they are, with their data")
               : NULL;
}

struct error *compact_archive(const char *folder, const struct save_request *request,
                              struct compact_totals *totals)
{
    SCOPED(compaction_release) struct compaction compaction = {request, totals};
    TRY(archive_open(folder, request->warn, &compaction.store));
    TRY(lock_for(&compaction, LOCK_DELETING) ?: collect(&compaction, NULL));
    TRY(lock_for(&compaction, LOCK_ADDING));
    TRY(waste_estimate(&compaction.census, &compaction.waste));
    compaction.disk_room = request->now ? UINT64_MAX : room_on_disk(&compaction);
    do
        TRY(run_round(&compaction));
    while (compaction.next_file < compaction.waste.files.count);
    return lock_for(&compaction, LOCK_ADDING) ?: report_damage(&compaction);
}
