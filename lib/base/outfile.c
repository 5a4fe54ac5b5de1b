#include "base/outfile.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define LARGEST_COPY GIB(1)

mode_t permissions_folder_mode(struct permissions permissions)
{
    return permissions.mode | (permissions.mode & 0444) >> 2 | S_IRWXU;
}

struct error *permissions_restrict(struct permissions permissions, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_system("cannot examine the output");
    const bool group_is_privileged = (status.st_mode >> 3 & ~status.st_mode & 07) != 0;
    if (!group_is_privileged || status.st_gid == permissions.group ||
        fchown(fd, (uid_t)-1, permissions.group) == 0)
        return NULL;
    if (fchmod(fd, status.st_mode & 0707) < 0)
        return error_system("cannot restrict access to the output");
    return NULL;
}

static struct error *prepare_folder(const void *permissions, int parent, int folder)
{
    TRY(permissions_restrict(*(const struct permissions *)permissions, folder));
    fsync(parent); /* best effort: not every file system syncs folders */
    return NULL;
}

struct error *permissions_create_folder(struct permissions permissions, const char *path)
{
    return folder_create(path, &(struct folder_maker){permissions_folder_mode(permissions),
                                                      prepare_folder, &permissions});
}

struct error *temporary_name(struct short_text *name)
{
    uint8_t noise[8];
    TRY(random_fill(noise, sizeof noise));
    *name = short_printf(TEMPORARY_PREFIX "%016" PRIx64, load_u64(noise));
    return NULL;
}

struct error *error_name_taken(const char *name)
{
    return error_new(ERROR_EXISTS, "%s already exists; use -f to replace it", name);
}

static struct error *outfile_new(const char *name, unsigned flags, struct outfile **file)
{
    TRY(ALLOC(file, 1));
    **file = (struct outfile){.fd = -1, .copy = -1, .folder = -1, .flags = flags};
    return string_copy(&(*file)->name, name);
}

void outfile_close(struct outfile *file)
{
    if (!file)
        return;
    if (file->temporary.text[0])
        unlinkat(file->folder, file->temporary.text, 0);
    fd_close(&file->fd);
    fd_close(&file->copy);
    fd_close(&file->folder);
    free(file->name);
    free(file);
}

/* A nameless file leaves nothing behind even after a kill. Naming it later needs /proc. */
static struct error *open_unfinished(struct outfile *file, mode_t mode)
{
    if (access("/proc/self/fd", X_OK) == 0)
        file->fd = openat(file->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (file->fd >= 0)
        return NULL;
    TRY(temporary_name(&file->temporary));
    file->fd =
        openat(file->folder, file->temporary.text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    return file->fd < 0 ? error_system("cannot create %s", file->name) : NULL;
}

struct error *outfile_create_at(int folder, const char *name, struct permissions permissions,
                                unsigned flags, struct outfile **created)
{
    struct stat status;
    const bool taken = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!taken && errno != ENOENT)
        return error_system("cannot create %s", name);
    if (taken && !(flags & (OUTFILE_REPLACE | OUTFILE_RENUMBER)))
        return error_name_taken(name);
    OWNED(outfile_close) struct outfile *file = NULL;
    TRY(outfile_new(name, flags, &file));
    file->folder = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    if (file->folder < 0)
        return error_system("cannot create %s", name);
    TRY(open_unfinished(file, permissions.mode | S_IRUSR | S_IWUSR));
    TRY(permissions_restrict(permissions, file->fd));
    *created = TAKE(file);
    return NULL;
}

int outfile_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    const char *digits = text_after(path, "/dev/fd/") ?: text_after(path, "/proc/self/fd/");
    uint64_t number;
    return digits && text_to_number(digits, &number) && number <= INT_MAX ? (int)number : -1;
}

static struct error *open_direct(const char *path, unsigned flags, struct outfile **created)
{
    const int fd = outfile_descriptor(path);
    OWNED(outfile_close) struct outfile *file = NULL;
    TRY(outfile_new(fd == STDOUT_FILENO ? "standard output" : path, flags, &file));
    file->direct = true;
    file->fd = fd < 0 ? open(path, O_WRONLY | O_CLOEXEC) : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (file->fd < 0)
        return error_system("cannot open %s", file->name);
    if (!(flags & OUTFILE_TEXT) && isatty(file->fd))
        return error_new(ERROR_USAGE, "binary output is not for a terminal; use -o FILE or a pipe");
    *created = TAKE(file);
    return NULL;
}

struct error *outfile_create(const char *path, struct permissions permissions, unsigned flags,
                             struct outfile **created)
{
    /* /dev/stdout and the like are symbolic links, but must be written through, not replaced. */
    if (outfile_descriptor(path) >= 0)
        return open_direct(path, flags, created);
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return error_new(ERROR_USAGE, "%s is a folder; name a file", path);
    if (exists && !S_ISREG(status.st_mode))
        return open_direct(path, flags, created);
    if (exists && !(flags & (OUTFILE_REPLACE | OUTFILE_RENUMBER)))
        return error_name_taken(path);
    SCOPED(fd_close) int folder = -1;
    TRY(folder_open_parent(path, &folder));
    return outfile_create_at(folder, path_base(path), permissions, flags, created);
}

void outfile_keep_copy(struct outfile *file)
{
    if (file->direct)
        error_free(file_open_scratch(&file->copy));
}

struct error *outfile_read_back(const struct outfile *file, uint64_t offset, void *data,
                                size_t size)
{
    const int fd = file->direct ? file->copy : file->fd;
    if (fd < 0)
        return error_new(ERROR_STORAGE, "what went to %s cannot be read back", file->name);
    return error_at(file_read_at(fd, offset, data, size), "%s", file->name);
}

struct error *outfile_write(struct outfile *file, const void *data, size_t size)
{
    TRY(error_at(file_write(file->fd, data, size), "%s", file->name));
    file->size += size;
    OWNED(error_free)
    struct error *error = file->copy < 0 ? NULL : file_write(file->copy, data, size);
    if (error || file->size > LARGEST_COPY)
        fd_close(&file->copy);
    return NULL;
}

struct error *outfile_write_sparse(struct outfile *file, const uint8_t *data, size_t size)
{
    if (file->direct)
        return outfile_write(file, data, size);
    TRY(error_at(file_write_sparse(file->fd, file->size, data, size), "%s", file->name));
    file->size += size;
    return NULL;
}

/* Atomically gives the file `name`, unless that is taken. Returns 0, or -1 with errno set. */
static int link_as(const struct outfile *file, const char *name)
{
    if (!file->temporary.text[0])
        return linkat(AT_FDCWD, short_printf("/proc/self/fd/%d", file->fd).text, file->folder, name,
                      AT_SYMLINK_FOLLOW);
    /* Some file systems have no hard links, and others no RENAME_NOREPLACE. */
    if (linkat(file->folder, file->temporary.text, file->folder, name, 0) == 0)
        return 0;
    return errno == EEXIST ? -1
                           : renameat2(file->folder, file->temporary.text, file->folder, name,
                                       RENAME_NOREPLACE);
}

static struct error *replace(struct outfile *file)
{
    if (!file->temporary.text[0]) {
        struct short_text name;
        TRY(temporary_name(&name));
        if (link_as(file, name.text) < 0)
            return error_system("cannot create %s", file->name);
        file->temporary = name;
    }
    if (renameat(file->folder, file->temporary.text, file->folder, file->name) < 0)
        return error_system("cannot replace %s", file->name);
    return NULL;
}

static struct error *renumber(struct outfile *file, const char *suffix)
{
    const int stem = (int)(strlen(file->name) - strlen(suffix));
    for (uint64_t number = 1;; number++) {
        OWNED(free) char *name = NULL;
        TRY(string_format(&name, "%.*s.%" PRIu64 "%s", stem, file->name, number, suffix));
        if (link_as(file, name) == 0) {
            free(file->name);
            file->name = TAKE(name);
            return NULL;
        }
        if (errno != EEXIST)
            return error_system("cannot create %s", name);
    }
}

static struct error *publish(struct outfile *file)
{
    if (link_as(file, file->name) == 0)
        return NULL;
    if (errno != EEXIST)
        return error_system("cannot create %s", file->name);
    if (file->flags & OUTFILE_REPLACE)
        return replace(file);
    if (file->flags & OUTFILE_RENUMBER)
        return renumber(file, file->kept_suffix ?: "");
    return error_name_taken(file->name);
}

struct error *outfile_commit(struct outfile *file)
{
    if (file->direct)
        return NULL;
    TRY(error_at(file_set_size(file->fd, file->size), "%s", file->name));
    const bool sync = file->flags & OUTFILE_SYNC;
    /* Network file systems report a failed write only on a sync, or when a descriptor is closed. */
    if ((sync ? fsync(file->fd) : close(dup(file->fd))) < 0)
        return error_system("cannot write %s", file->name);
    TRY(publish(file));
    if (sync && fsync(file->folder) < 0 && errno != EINVAL)
        return error_system("cannot sync the folder of %s", file->name);
    return NULL;
}
