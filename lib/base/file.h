/*
 * File and path helpers: complete reads and writes, scratch files, and opening of paths that must
 * not lead outside a folder.
 */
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

/* $TMPDIR, or /var/tmp. */
const char *scratch_folder(void);

/* Opens a nameless file in the scratch folder. */
struct error *file_open_scratch(int *fd);

struct error *random_fill(uint8_t *data, size_t size);

/* The last component of a path. */
const char *path_base(const char *path);

/* Builds FOLDER/NAME with `suffix` appended, without doubling a slash. The caller frees `*path`. */
struct error *path_join(char **path, const char *folder, const char *name, const char *suffix);

/*
 * Cuts the last component off an absolute path, in place. Returns the parent folder, or NULL once
 * the root has been returned.
 */
const char *path_climb(char *path);

/* Whether both paths lead to one file. */
bool path_is_same_file(const char *a, const char *b);

/* Whether `path` is relative and free of empty, "." and ".." components. */
bool path_stays_inside(const char *path);

struct error *folder_open(const char *path, int *fd);

/* Opens the folder that holds `path`. */
struct error *folder_open_parent(const char *path, int *fd);

/* How missing folders are made. */
struct folder_maker {
    mode_t mode;
    /* Called for each new folder, with descriptors of its parent and itself. May be NULL. */
    struct error *(*prepare)(const void *context, int parent, int folder);
    const void *context;
};

/*
 * Opens the folder that holds `path`, below `root`, following no link. With a `maker`, the folders
 * on the way are created, as by `mkdir -p`.
 */
struct error *folder_open_beneath(int root, const char *path, const struct folder_maker *maker,
                                  int *fd);

/* Creates the folder at any `path` and those above it, unless they exist. */
struct error *folder_create(const char *path, const struct folder_maker *maker);

/*
 * Shares the file `fd` with those who may write to `folder`, whatever our umask. The file gets the
 * folder's group, and those users get the mode bits in `rights` that they have on the folder.
 * Failure is ignored, because not every file system has modes.
 */
void file_share(int folder, int fd, mode_t rights);

/* Opens a regular file below `root` for reading, following no link. */
struct error *file_open_beneath(int root, const char *path, int *fd, uint64_t *size);
