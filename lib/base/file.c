#include "base/file.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/random.h>
#include <unistd.h>

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(fd_take(fd));
}

struct error *file_read_at(int fd, uint64_t offset, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (uint8_t *)data + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return error_system("cannot read");
        if (got == 0)
            return error_new(ERROR_STORAGE, "the file shrank while it was being read");
        done += (size_t)got;
    }
    return NULL;
}

struct error *file_read_all(int fd, struct buffer *contents, size_t most)
{
    while (contents->size <= most) {
        uint8_t *room = buffer_room(contents, KIB(64));
        if (!room)
            return error_no_memory();
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, KIB(64)));
        if (got <= 0)
            return got ? error_system("cannot read") : NULL;
        contents->size += (size_t)got;
    }
    return error_new(ERROR_LIMIT, "larger than the limit of %zu bytes", most);
}

/* Writes at `offset`, or at the file's position if that is negative. */
static struct error *write_whole(int fd, off_t offset, const uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = TEMP_FAILURE_RETRY(
            offset < 0 ? write(fd, data + done, size - done)
                       : pwrite(fd, data + done, size - done, offset + (off_t)done));
        if (put < 0)
            return error_system("cannot write");
        done += (size_t)put;
    }
    return NULL;
}

struct error *file_write(int fd, const void *data, size_t size)
{
    return write_whole(fd, -1, data, size);
}

struct error *file_write_at(int fd, uint64_t offset, const void *data, size_t size)
{
    return write_whole(fd, (off_t)offset, data, size);
}

struct error *file_write_sparse(int fd, uint64_t offset, const uint8_t *data, size_t size)
{
    size_t run = 0;
    for (size_t at = 0, step; at < size; at += step) {
        step = min_u64(size - at, PAGE_BYTES - (offset + at) % PAGE_BYTES);
        if (bytes_are_zero(data + at, step)) {
            TRY(write_whole(fd, (off_t)(offset + run), data + run, at - run));
            run = at + step;
        }
    }
    return write_whole(fd, (off_t)(offset + run), data + run, size - run);
}

struct error *file_set_size(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) < 0 ? error_system("cannot write") : NULL;
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

struct error *file_open_scratch(int *fd)
{
    const char *folder = scratch_folder();
    OWNED(free) char *path = NULL;
    TRY(string_format(&path, "%s/cudcore.XXXXXX", folder));
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return error_system("cannot make a scratch file in %s (set TMPDIR)", folder);
    unlink(path);
    return NULL;
}

struct error *random_fill(uint8_t *data, size_t size)
{
    return getentropy(data, size) < 0 ? error_system("cannot get random bytes") : NULL;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct error *path_join(char **path, const char *folder, const char *name, const char *suffix)
{
    return string_format(path, "%s%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name,
                         suffix);
}

const char *path_climb(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash)
        return NULL;
    *slash = '\0';
    return *path ? path : "/";
}

bool path_is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

bool path_stays_inside(const char *path)
{
    for (;;) {
        const size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") >= length)
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
}

struct error *folder_open(const char *path, int *fd)
{
    *fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *fd < 0 ? error_system("cannot open the folder %s", path) : NULL;
}

struct error *folder_open_parent(const char *path, int *fd)
{
    const int length = (int)(path_base(path) - path);
    OWNED(free) char *parent = NULL;
    TRY(string_format(&parent, "%.*s", length, path));
    return folder_open(length ? parent : ".", fd);
}

void file_share(int folder, int fd, mode_t rights)
{
    struct stat above, own;
    if (fstat(folder, &above) < 0 || fstat(fd, &own) < 0)
        return;
    const bool in_group = own.st_gid == above.st_gid || fchown(fd, (uid_t)-1, above.st_gid) == 0;
    const mode_t writers = above.st_mode & S_IWOTH               ? S_IRWXG | S_IRWXO | S_ISVTX
                           : above.st_mode & S_IWGRP && in_group ? S_IRWXG | S_ISVTX
                                                                 : 0;
    if (writers)
        fchmod(fd, (own.st_mode & ALLPERMS) | (above.st_mode & writers & rights));
}

static struct error *enter_folder(int *fd, const char *name, const struct folder_maker *maker)
{
    const bool made = maker && mkdirat(*fd, name, maker->mode) == 0;
    if (maker && !made && errno != EEXIST)
        return error_system("cannot create the folder %s", name);
    const int inner = openat(*fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (inner < 0 && (errno == ELOOP || errno == ENOTDIR))
        return error_new(ERROR_STORAGE, "%s is not a folder (links are not followed)", name);
    if (inner < 0)
        return error_system("cannot open the folder %s", name);
    SCOPED(fd_close) int parent = *fd;
    *fd = inner;
    return made && maker->prepare ? maker->prepare(maker->context, parent, inner) : NULL;
}

/* Moves `*fd` down through each component of `path` that a slash follows. Overwrites `path`. */
static struct error *enter_folders(int *fd, char *path, const struct folder_maker *maker)
{
    for (char *name = strsep(&path, "/"); path; name = strsep(&path, "/"))
        if (*name)
            TRY(enter_folder(fd, name, maker));
    return NULL;
}

struct error *folder_open_beneath(int root, const char *path, const struct folder_maker *maker,
                                  int *fd)
{
    if (!path_stays_inside(path))
        return error_new(ERROR_STORAGE, "the path '%s' could lead outside its folder", path);
    OWNED(free) char *copy = NULL;
    TRY(string_copy(&copy, path));
    SCOPED(fd_close) int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
    if (folder < 0)
        return error_system("cannot open %s", path);
    TRY(enter_folders(&folder, copy, maker));
    *fd = fd_take(&folder);
    return NULL;
}

struct error *folder_create(const char *path, const struct folder_maker *maker)
{
    if (access(path, F_OK) == 0)
        return NULL;
    /* The part of the path that exists is opened as a whole, so it may hold links. */
    OWNED(free) char *existing = NULL, *missing = NULL;
    TRY(string_copy(&existing, path));
    size_t length = strlen(existing);
    while (length && (existing[length - 1] != '/' || access(existing, F_OK) < 0))
        existing[--length] = '\0';
    SCOPED(fd_close) int folder = -1;
    TRY(string_format(&missing, "%s/", path + length));
    TRY(folder_open(length ? existing : ".", &folder));
    return error_at(enter_folders(&folder, missing, maker), "%s", path);
}

struct error *file_open_beneath(int root, const char *path, int *fd, uint64_t *size)
{
    SCOPED(fd_close) int folder = -1;
    TRY(folder_open_beneath(root, path, NULL, &folder));
    /* Without O_NONBLOCK, a FIFO in the file's place would block the call. */
    SCOPED(fd_close)
    int file = openat(folder, path_base(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && errno == ELOOP)
        return error_new(ERROR_STORAGE, "%s is a link, and links are not followed", path);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return error_system("cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new(ERROR_STORAGE, "%s is not a regular file", path);
    *size = (uint64_t)status.st_size;
    *fd = fd_take(&file);
    return NULL;
}
