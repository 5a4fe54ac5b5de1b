#include "pack/archive/survey.h"

#include "pack/archive/archive.h"
#include "source/dangling.h"
#include "source/other_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOST_ROUNDS 20

/*
 * A folder's time comes from a coarse clock with at most this tick. Some file systems keep only
 * whole seconds.
 */
#define TICK_NANOSECONDS INT64_C(11000000)
#define SECOND INT64_C(1000000000)

struct known_folder {
    char *path;
    char *link;           /* for a folder outside: the path that leads to it through the archive */
    struct hash128 stamp; /* as it was when it was last listed */
};

struct survey {
    const struct survey_visitor *visitor;
    char *root; /* the real path of the archive, with a slash at its end */
    VECTOR(struct known_folder) folders;
    struct map paths;
    size_t current; /* the folder that is being listed, */
    int fd;         /* and the same, opened */
};

static void survey_release(struct survey *survey)
{
    VECTOR_EACH (folder, &survey->folders) {
        free(folder->path);
        free(folder->link);
    }
    free(survey->folders.items);
    map_release(&survey->paths);
    free(survey->root);
}

static struct error *add_folder(struct survey *survey, const char *path, const char *link)
{
    const struct hash128 key = hash128(path, strlen(path));
    if (map_has(&survey->paths, key))
        return NULL;
    TRY(map_put(&survey->paths, key, 0));
    TRY(VECTOR_PUSH(&survey->folders, (struct known_folder){0}));
    struct known_folder *folder = &survey->folders.items[survey->folders.count - 1];
    return string_copy(&folder->path, path) ?: link ? string_copy(&folder->link, link) : NULL;
}

/* Whatever has vanished has changed its folder, which will be listed again. */
static struct error *ignore_vanished(struct error *error)
{
    const bool vanished =
        error_is(error, ERROR_SYSTEM) && (error->number == ENOENT || error->number == ENOTDIR);
    return vanished ? error_ignore(error, ERROR_SYSTEM) : error;
}

static struct error *visit_entry(struct survey *survey, const struct folder_entry *entry,
                                 const char *link)
{
    if (S_ISDIR(entry->status.st_mode))
        return archive_is_closed_lost_and_found(entry) ? NULL
                                                       : add_folder(survey, entry->path, link);
    if (!archive_may_be_member(entry))
        return NULL;
    return survey->visitor->visit(survey->visitor->context, entry->path, link);
}

static struct error *visit_dangling(const struct survey *survey, const char *path, const char *link)
{
    OWNED(free) char *folder = NULL, *with_slash = NULL;
    TRY(dangling_find_folder(path, &folder) ?: path_join(&with_slash, folder, "", ""));
    if (is_named_like_a_companion(path) || text_after(with_slash, survey->root) ||
        map_has(&survey->paths, hash128(folder, strlen(folder))))
        return NULL;
    return survey->visitor->dangling(survey->visitor->context, link);
}

/*
 * Skips a link into the archive, whose target is listed anyway, and a link to a folder above the
 * archive, which would bring in everything around it.
 */
static struct error *follow_link(struct survey *survey, const char *path, const char *link)
{
    OWNED(free) char *target = realpath(path, NULL), *as_folder = NULL;
    if (!target && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return visit_dangling(survey, path, link);
    if (!target)
        return error_system("cannot follow the link %s", link);
    TRY(path_join(&as_folder, target, "", ""));
    if (text_after(as_folder, survey->root) || text_after(survey->root, as_folder))
        return NULL;
    SCOPED(fd_close) int parent = -1;
    TRY(folder_open_parent(target, &parent));
    struct folder_entry entry = {parent, path_base(target), target};
    if (lstat(target, &entry.status) < 0)
        return error_system("cannot examine %s", target);
    return visit_entry(survey, &entry, link);
}

static struct error *visit_name(void *context, const char *name)
{
    struct survey *survey = context;
    const struct known_folder folder = survey->folders.items[survey->current];
    if (!survey->current && strcmp(name, STORE_FOLDER) == 0)
        return NULL;
    OWNED(free) char *path = NULL, *link = NULL;
    TRY(path_join(&path, folder.path, name, ""));
    if (folder.link)
        TRY(path_join(&link, folder.link, name, ""));
    struct folder_entry entry = {survey->fd, name, path};
    if (fstatat(survey->fd, name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0)
        return ignore_vanished(error_system("cannot examine %s", path));
    return ignore_vanished(S_ISLNK(entry.status.st_mode) ? follow_link(survey, path, link ?: path)
                                                         : visit_entry(survey, &entry, link));
}

/* Two changes within one tick leave the same time, so the listing must start after that tick. */
static void wait_for_next_tick(struct timespec changed)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return; /* nothing moves, and the fuzzer would mostly sleep */
#endif
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t tick = changed.tv_nsec ? TICK_NANOSECONDS : SECOND + TICK_NANOSECONDS;
    if (changed.tv_sec < now.tv_sec - 2 || changed.tv_sec > now.tv_sec + 60)
        return;
    const int64_t age = (now.tv_sec - changed.tv_sec) * SECOND + now.tv_nsec - changed.tv_nsec;
    if (age < tick)
        usleep((useconds_t)((age < 0 ? tick : tick - age) / 1000));
}

static struct error *list_if_changed(struct survey *survey, bool *changed)
{
    struct known_folder *folder = &survey->folders.items[survey->current];
    SCOPED(fd_close) int fd = -1;
    struct stat status = {0};
    TRY(ignore_vanished(folder_open(folder->path, &fd)));
    if (fd >= 0 && fstat(fd, &status) < 0)
        return error_system("cannot examine %s", folder->path);
    const uint64_t facts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    const struct hash128 stamp = hash128(facts, sizeof facts);
    if (hash128_equal(stamp, folder->stamp))
        return NULL;
    folder->stamp = stamp;
    *changed = true;
    if (fd < 0)
        return NULL;
    wait_for_next_tick(status.st_ctim);
    survey->fd = fd;
    return ignore_vanished(folder_list(fd, visit_name, survey));
}

struct error *survey_archive(const char *folder, const struct survey_visitor *visitor,
                             bool *settled)
{
    SCOPED(survey_release) struct survey survey = {visitor};
    OWNED(free) char *real = realpath(folder, NULL);
    if (!real)
        return error_system("cannot examine %s", folder);
    TRY(path_join(&survey.root, real, "", "") ?: add_folder(&survey, folder, NULL));
    bool changed = true;
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        for (survey.current = 0; survey.current < survey.folders.count; survey.current++)
            TRY(list_if_changed(&survey, &changed));
    }
    *settled = !changed;
    return NULL;
}
