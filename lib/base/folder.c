#include "base/folder.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

DEFINE_OWNED(closedir, DIR)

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

static struct error *collect_name(void *names, const char *name)
{
    return string_list_add(names, name);
}

static struct error *open_sorted(int parent, const char *name, int *fd, string_list *names)
{
    *fd = openat(parent, name, FOLDER_FLAGS);
    if (*fd < 0)
        return error_system("cannot open the folder");
    TRY(folder_list(*fd, collect_name, names));
    string_list_sort(names);
    return NULL;
}

static struct error *walk(const struct folder_entry *folder, const struct folder_visitor *visitor,
                          unsigned depth)
{
    SCOPED(fd_close) int fd = -1;
    SCOPED(string_list_release) string_list names = {0};
    struct error *error = depth > LIMIT_FOLDER_DEPTH
                              ? error_new(ERROR_LIMIT, "folders are nested too deeply")
                              : open_sorted(folder->parent, folder->name, &fd, &names);
    if (error)
        return visitor->trouble ? visitor->trouble(visitor->context, folder->path, error)
                                : error_at(error, "%s", folder->path);
    const char *separator = text_ends_with(folder->path, "/") ? "" : "/";
    VECTOR_EACH (name, &names) {
        OWNED(free) char *path = NULL;
        TRY(string_format(&path, "%s%s%s", folder->path, separator, *name));
        struct folder_entry entry = {.parent = fd, .name = *name, .path = path};
        if (fstatat(fd, *name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT)
                continue;
            return error_system("cannot examine %s", path);
        }
        TRY(visitor->visit(visitor->context, &entry));
        if (S_ISDIR(entry.status.st_mode) && !entry.skip)
            TRY(walk(&entry, visitor, depth + 1));
    }
    return NULL;
}

struct error *folder_walk(const char *path, const struct folder_visitor *visitor)
{
    SCOPED(fd_close) int fd = -1;
    TRY(folder_open(path, &fd));
    return walk(&(struct folder_entry){.parent = fd, .name = ".", .path = path}, visitor, 0);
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
