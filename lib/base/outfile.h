/* Output files that appear whole or not at all, and are no more readable than their input. */
#pragma once

#include "base/file.h"
#include "base/text.h"

/* The mode and group that say who may read a file. */
struct permissions {
    mode_t mode;
    gid_t group;
};

static inline struct permissions permissions_of(const struct stat *status)
{
    return (struct permissions){status->st_mode & 0666, status->st_gid};
}

/* The mode for a folder that those who may read the file can list and enter. */
mode_t permissions_folder_mode(struct permissions permissions);

/*
 * Gives a new file or folder the group of `permissions`. If that fails, it removes the group's
 * rights instead.
 */
struct error *permissions_restrict(struct permissions permissions, int fd);

/* Like `mkdir -p`, with permissions_folder_mode. The new folders' names are synced to disk. */
struct error *permissions_create_folder(struct permissions permissions, const char *path);

enum outfile_flags {
    OUTFILE_REPLACE = 1,  /* a file of that name is replaced */
    OUTFILE_RENUMBER = 2, /* if the name is taken, add .1, .2 and so on */
    OUTFILE_SYNC = 4,     /* sync before naming the file; use it for an only copy */
    OUTFILE_TEXT = 8,     /* may go to a terminal */
};

struct outfile {
    int fd;
    unsigned flags;
    uint64_t size;
    bool direct; /* standard output, a device or a FIFO: written in place */
    int copy;    /* see outfile_keep_copy */
    int folder;
    char *name;              /* within `folder`; after a commit, the name that it got */
    const char *kept_suffix; /* stays last when renumbering, so that globs still match */
    struct short_text temporary;
};

/* The descriptor that `path` names, such as 1 for "-" or 3 for "/dev/fd/3"; else -1. */
int outfile_descriptor(const char *path);

/* Starts a file at `path`, which may be "-". Nothing is visible before outfile_commit. */
struct error *outfile_create(const char *path, struct permissions permissions, unsigned flags,
                             struct outfile **created);

struct error *outfile_create_at(int folder, const char *name, struct permissions permissions,
                                unsigned flags, struct outfile **created);

/* Discards the file unless it was committed. */
void outfile_close(struct outfile *file);
DEFINE_OWNED(outfile_close, struct outfile)

struct error *outfile_write(struct outfile *file, const void *data, size_t size);

/* Like outfile_write, but leaves holes for zero pages where the file allows. */
struct error *outfile_write_sparse(struct outfile *file, const uint8_t *data, size_t size);

/*
 * Makes a `direct` output, such as a pipe, keep a scratch copy for outfile_read_back. The copy is
 * dropped if writing it fails, or once it passes 1 GiB.
 */
void outfile_keep_copy(struct outfile *file);

/* Reads back what was written, also after a later write or the commit has failed. */
struct error *outfile_read_back(const struct outfile *file, uint64_t offset, void *data,
                                size_t size);

/* Completes the file and gives it its name. The caller must still close it. */
struct error *outfile_commit(struct outfile *file);

/* The name prefix of unfinished output, on file systems that have no nameless files. */
#define TEMPORARY_PREFIX ".cudcore-unfinished-"

struct error *temporary_name(struct short_text *name);

/* Makes the error that says that `name` already exists. */
struct error *error_name_taken(const char *name);
