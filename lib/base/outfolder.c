#include "base/outfolder.h"

#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The same path with no "/" or "/." at its end, so that it has a parent and a name. */
static struct error *normalise(const char *path, char **normal)
{
    *normal = realpath(path, NULL);
    if (*normal)
        return NULL;
    if (errno == ENOMEM)
        return error_no_memory();
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return string_format(normal, "%.*s", (int)length, path);
}

static struct error *refuse_entry(void *path, const char *name)
{
    return error_name_taken(path);
}

static struct error *check_free(struct outfolder *folder, char *path)
{
    struct stat status, here;
    if (fstatat(folder->parent, folder->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && *folder->name ? NULL : error_system("cannot create %s", path);
    if (!S_ISDIR(status.st_mode))
        return folder->replace ? NULL : error_name_taken(path);
    if (stat(".", &here) == 0 && here.st_dev == status.st_dev && here.st_ino == status.st_ino)
        return error_new(ERROR_USAGE, "the output cannot replace the current folder; name another");
    folder->permissions.mode &= status.st_mode;
    SCOPED(fd_close) int fd = -1;
    return folder->replace ? NULL : folder_open(path, &fd) ?: folder_list(fd, refuse_entry, path);
}

static struct error *make_unfinished(struct outfolder *folder)
{
    struct short_text name;
    TRY(temporary_name(&name));
    if (mkdirat(folder->parent, name.text, permissions_folder_mode(folder->permissions)) < 0)
        return error_system("cannot create %s", folder->name);
    folder->temporary = name;
    folder->fd = openat(folder->parent, name.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0)
        return error_system("cannot create %s", folder->name);
    return permissions_restrict(folder->permissions, folder->fd);
}

struct error *outfolder_create(const char *path, struct permissions permissions, bool replace,
                               struct outfolder **created)
{
    OWNED(outfolder_close) struct outfolder *folder = NULL;
    TRY(ALLOC(&folder, 1));
    *folder =
        (struct outfolder){.fd = -1, .parent = -1, .permissions = permissions, .replace = replace};
    OWNED(free) char *normal = NULL;
    TRY(normalise(path, &normal) ?: folder_open_parent(normal, &folder->parent));
    TRY(string_copy(&folder->name, path_base(normal)) ?: check_free(folder, normal));
    TRY(make_unfinished(folder));
    *created = TAKE(folder);
    return NULL;
}

void outfolder_close(struct outfolder *folder)
{
    if (!folder)
        return;
    if (folder->temporary.text[0])
        error_free(folder_remove(folder->parent, folder->temporary.text));
    fd_close(&folder->fd);
    fd_close(&folder->parent);
    free(folder->name);
    free(folder);
}

struct error *outfolder_add(struct outfolder *folder, const char *path, int *fd)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const mode_t mode = folder->permissions.mode | S_IRUSR | S_IWUSR;
    *fd = openat(folder->fd, path, flags, mode);
    if (*fd < 0 && errno == ENOENT) {
        const struct folder_maker maker = {permissions_folder_mode(folder->permissions)};
        SCOPED(fd_close) int parent = -1;
        TRY(error_at(folder_open_beneath(folder->fd, path, &maker, &parent), "%s", folder->name));
        *fd = openat(folder->fd, path, flags, mode);
    }
    return *fd < 0 ? error_system("cannot create %s/%s", folder->name, path) : NULL;
}

/* Swaps the new folder with whatever has its name. The old contents get the temporary name. */
static struct error *swap_in(struct outfolder *folder)
{
    const int at = folder->parent;
    if (renameat2(at, folder->temporary.text, at, folder->name, RENAME_EXCHANGE) == 0)
        return NULL;
    /* Not every file system has RENAME_EXCHANGE. Two renames lose no data either. */
    struct short_text aside;
    TRY(temporary_name(&aside));
    if (renameat(at, folder->name, at, aside.text) < 0)
        return error_system("cannot replace %s", folder->name);
    if (renameat(at, folder->temporary.text, at, folder->name) < 0) {
        struct error *error = error_system("cannot replace %s", folder->name);
        renameat(at, aside.text, at, folder->name);
        return error;
    }
    folder->temporary = aside;
    return NULL;
}

struct error *outfolder_commit(struct outfolder *folder)
{
    if (renameat(folder->parent, folder->temporary.text, folder->parent, folder->name) == 0) {
        folder->temporary = (struct short_text){""};
        return NULL;
    }
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
        return error_system("cannot create %s", folder->name);
    TRY(folder->replace ? swap_in(folder) : error_name_taken(folder->name));
    return error_at(folder_remove(folder->parent, folder->temporary.text), "the replaced %s",
                    folder->name);
}
