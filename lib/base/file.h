/* Whole reads and writes, scratch files, and paths that cannot leave their folder. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

/* Closes a descriptor unless it is negative; also a scope guard. */
void fd_close(int *fd);

static inline int fd_take(int *fd)
{
    const int taken = *fd;
    *fd = -1;
    return taken;
}

/* Reads exactly `size` bytes. A file that has become shorter is an error. */
struct error *file_read_at(int fd, uint64_t offset, void *data, size_t size);

/* Reads to the end, refusing more than `most` bytes. */
struct error *file_read_all(int fd, struct buffer *contents, size_t most);

struct error *file_write(int fd, const void *data, size_t size);
struct error *file_write_at(int fd, uint64_t offset, const void *data, size_t size);

/* Writes into a new file, leaving holes for zero pages. file_set_size completes such a file. */
struct error *file_write_sparse(int fd, uint64_t offset, const uint8_t *data, size_t size);
struct error *file_set_size(int fd, uint64_t size);

/* A nameless file in $TMPDIR, or in /var/tmp. */
struct error *file_open_scratch(int *fd);

struct error *random_fill(uint8_t *data, size_t size);

/* The last component of a path. */
const char *path_base(const char *path);

/* Cuts the last component off an absolute path. Gives the folder above, or NULL past the root. */
const char *path_climb(char *path);

/* Whether `path` is relative and free of empty, "." and ".." components. */
bool path_stays_inside(const char *path);

struct error *folder_open(const char *path, int *fd);

/* Opens the folder that holds `path`. */
struct error *folder_open_parent(const char *path, int *fd);

/*
 * Opens the folder that holds `path`, below `root`, following no link. With a `mode` other than
 * 0, folders on the way are created.
 */
struct error *folder_open_beneath(int root, const char *path, mode_t mode, int *fd);

/* Gives `fd` the group of `folder`; and gives all who may write to that folder those of `rights`
 * that they have there, whatever our umask. Best effort: not every file system has modes. */
void file_share(int folder, int fd, mode_t rights);

/* Opens a regular file below `root` for reading, following no link. */
struct error *file_open_beneath(int root, const char *path, int *fd, uint64_t *size);
