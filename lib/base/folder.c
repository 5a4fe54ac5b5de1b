#include "base/folder.h"

#include "base/file.h"
#include "base/limits.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

DEFINE_OWNED(closedir, DIR)
DEFINE_OWNED(fts_close, FTS)

struct error *folder_list(int folder, struct error *(*visit)(void *context, const char *name),
                          void *context)
{
    SCOPED(fd_close) int fd = openat(folder, ".", FOLDER_FLAGS);
    OWNED(closedir) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return error_system("cannot list the folder");
    fd_take(&fd);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno ? error_system("cannot list the folder") : NULL;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            TRY(visit(context, entry->d_name));
    }
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A folder that someone removes during the walk is no error: it has nothing left to visit. */
static bool has_vanished(const struct error *error)
{
    return error_is(error, ERROR_SYSTEM) && error->number == ENOENT;
}

static struct error *cannot_enter(const struct folder_visitor *visitor, const char *path,
                                  struct error *error)
{
    if (has_vanished(error))
        return error_ignore(error, ERROR_SYSTEM);
    return visitor->trouble ? visitor->trouble(visitor->context, path, error)
                            : error_at(error, "%s", path);
}

/*
 * glibc's fts mistakes a failed read for the end of the folder, and only errno shows the failure.
 * Without this check, --gc would free the data of the dumps that the walk missed.
 */
static struct error *list_children(FTS *tree, const FTSENT *node)
{
    if (node->fts_level > LIMIT_FOLDER_DEPTH)
        return error_new(ERROR_LIMIT, "folders are nested too deeply");
    errno = 0;
    const FTSENT *child = fts_children(tree, 0);
    while (child && child->fts_errno != errno)
        child = child->fts_link;
    return errno && !child ? error_system("cannot list the folder") : NULL;
}

static struct error *visit_node(FTSENT *node, const struct folder_visitor *visitor, bool *skip)
{
    SCOPED(fd_close) int parent = -1;
    struct error *error = folder_open_parent(node->fts_path, &parent);
    *skip = has_vanished(error);
    if (error)
        return *skip ? error_ignore(error, ERROR_SYSTEM) : error;
    struct folder_entry entry = {parent, node->fts_name, node->fts_path, *node->fts_statp};
    TRY(visitor->visit(visitor->context, &entry));
    *skip = entry.skip;
    return NULL;
}

static struct error *handle_node(FTS *tree, FTSENT *node, const struct folder_visitor *visitor)
{
    errno = node->fts_errno;
    if (node->fts_info == FTS_DP)
        return NULL;
    if (errno)
        return cannot_enter(visitor, node->fts_path, error_system("cannot examine"));
    bool skip = false;
    if (node->fts_level != FTS_ROOTLEVEL)
        TRY(visit_node(node, visitor, &skip));
    if (node->fts_info != FTS_D)
        return NULL;
    struct error *error = skip ? NULL : list_children(tree, node);
    if (skip || error)
        fts_set(tree, node, FTS_SKIP);
    return error ? cannot_enter(visitor, node->fts_path, error) : NULL;
}

struct error *folder_walk(const char *path, const struct folder_visitor *visitor)
{
    SCOPED(fd_close) int fd = -1;
    TRY(folder_open(path, &fd));
    char *const roots[] = {(char *)path, NULL};
    OWNED(fts_close)
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    for (FTSENT *node; tree && (node = fts_read(tree));)
        TRY(handle_node(tree, node, visitor));
    return errno ? error_system("cannot list %s", path) : NULL;
}

static struct error *remove_entry(void *folder, const char *name)
{
    return folder_remove(*(const int *)folder, name);
}

struct error *folder_remove(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return NULL;
    if (errno != EISDIR)
        return error_system("cannot remove %s", name);
    SCOPED(fd_close) int fd = openat(parent, name, FOLDER_FLAGS);
    if (fd >= 0)
        TRY(folder_list(fd, remove_entry, &fd));
    return unlinkat(parent, name, AT_REMOVEDIR) < 0 ? error_system("cannot remove %s", name) : NULL;
}
