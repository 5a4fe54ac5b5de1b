#include "pack/archive/replacement.h"

#include "pack/archive/archive.h"
#include "pack/format/earlier.h"
#include "pack/format/reader.h"
#include "source/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct error *replacement_start(struct replacement *replacement, const char *path)
{
    TRY(string_copy(&replacement->member, path));
    if (lstat(path, &replacement->status) < 0)
        return error_system("cannot examine it");
    struct error *error = archive_read_member(path, &replacement->old);
    if (error) {
        directory_release(&replacement->old);
        replacement->old = (struct directory){0};
    }
    return error;
}

void replacement_release(struct replacement *replacement)
{
    free(replacement->member);
    free(replacement->path);
    directory_release(&replacement->old);
    directory_release(&replacement->new);
}

static struct error *verify(const char *path, struct source *dump, const struct work_options *work)
{
    SCOPED(input_release) struct input copy = {0};
    bool equal = false;
    TRY(input_open(path, &copy) ?: source_equals_input(dump, &copy, work, &equal));
    return equal ? NULL : error_new(ERROR_STORAGE, "its copy does not read back as it should");
}

struct error *replacement_open_old(const struct replacement *replacement, struct source **dump)
{
    TRY(source_open(replacement->member, dump));
    const struct directory *opened = pack_directory(*dump);
    if (!opened || !hash128_equal(opened->hash, replacement->old.hash))
        return error_new(ERROR_EXISTS, "it was replaced meanwhile");
    return NULL;
}

static struct error *create_file(const struct replacement *replacement, const struct store *store,
                                 char **path, struct outfile **file)
{
    struct short_text name;
    TRY(temporary_name(&name) ?: path_join(path, store->folder, STORE_FOLDER "/", name.text));
    return outfile_create(*path, permissions_of(&replacement->status), OUTFILE_SYNC, file);
}

static struct error *note_written(struct replacement *replacement, char **path,
                                  const struct outfile *file)
{
    TRY(archive_read_member(*path, &replacement->new));
    replacement->size = file->size - replacement->new.earlier.size;
    replacement->path = TAKE(*path);
    return NULL;
}

static bool is_readable(const struct replacement *replacement)
{
    return replacement->old.entries.count;
}

/*
 * A member that is rewritten again keeps its first form, since one copy may last through several
 * rounds. A member without store files is not kept: it holds the whole dump, and would never
 * expire.
 */
static struct error *load_earlier(const struct replacement *replacement, struct buffer *bytes)
{
    OWNED(source_close) struct source *file = NULL;
    const struct directory *old = &replacement->old;
    TRY(archive_open_member(replacement->member, &file));
    const struct extent kept = old->earlier.size ? old->earlier : (struct extent){0, file->size};
    if (!old->files.names.count || kept.size > EARLIER_LARGEST ||
        !range_fits(kept.offset, kept.size, file->size))
        return NULL;
    return source_load(file, kept.offset, kept.size, bytes);
}

struct error *replacement_write(struct replacement *replacement, struct source *dump,
                                const struct rewrite *rewrite)
{
    const struct directory *old = &replacement->old;
    OWNED(outfile_close) struct outfile *file = NULL;
    OWNED(free) char *path = NULL;
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    SCOPED(buffer_release) struct buffer earlier = {0};
    if (rewrite->keeps_earlier)
        TRY(load_earlier(replacement, &earlier));
    TRY(create_file(replacement, rewrite->store, &path, &file));
    const struct pack_output output = {
        .file = file,
        .store = rewrite->store,
        .locked = true,
        .labels = is_readable(replacement) ? old->labels : dump->labels,
        .sharing = {&old->files, rewrite->avoided, &replacement->status.st_mtim},
        .original = &old->original,
        .replaced_size = (uint64_t)replacement->status.st_size,
        .earlier = buffer_bytes(&earlier),
        .findings = rewrite->findings,
    };
    TRY(pack_source(dump, &output, rewrite->options, &warnings));
    /* A passing shortage must not leave the dump packed less tightly for good. */
    if (error_is(warnings.unplanned, ERROR_MEMORY) || error_is(warnings.unplanned, ERROR_SYSTEM))
        return TAKE(warnings.unplanned);
    return verify(path, dump, &rewrite->options->work) ?: note_written(replacement, &path, file);
}

/* The frames keep their offsets, so that every pointer to them still holds. */
static struct error *copy_frames(struct source *old, uint64_t end, struct outfile *file)
{
    SCOPED(buffer_release) struct buffer chunk = {0};
    TRY(container_begin(file, ROLE_REFERENCE));
    while (file->size < end) {
        TRY(source_load(old, file->size, min_u64(MIB(1), end - file->size), &chunk));
        TRY(outfile_write(file, chunk.data, chunk.size));
    }
    return NULL;
}

/* Writes the bytes of `old` up to `end`, and then `directory`. */
static struct error *write_with_directory(struct replacement *replacement,
                                          const struct store *store, struct source *old,
                                          uint64_t end, struct directory *directory)
{
    OWNED(outfile_close) struct outfile *file = NULL;
    OWNED(free) char *path = NULL;
    SCOPED(buffer_release) struct buffer index = {0};
    SCOPED(coder_release) struct coder coder = {.level = LEVEL_DEFAULT};
    TRY(directory_encode(directory, &index));
    TRY(create_file(replacement, store, &path, &file) ?: copy_frames(old, end, file));
    TRY(container_finish(file, ROLE_REFERENCE, &coder, buffer_bytes(&index), old->size));
    return outfile_commit(file) ?: note_written(replacement, &path, file);
}

struct error *replacement_relabel(struct replacement *replacement, const struct store *store,
                                  const label_list *labels)
{
    OWNED(source_close) struct source *old = NULL;
    SCOPED(directory_release) struct directory directory = {0};
    uint64_t end = 0;
    TRY(archive_open_member(replacement->member, &old) ?: directory_read(old, &directory));
    labels_release(&directory.labels);
    TRY(labels_merge(&directory.labels, labels) ?: container_locate_index(old, &end));
    return write_with_directory(replacement, store, old, end, &directory);
}

/* A lost file that the member needs already is no reason to keep the member as it is. */
static bool has_new_files(const struct replacement *replacement, const struct store *store)
{
    VECTOR_EACH (name, &replacement->new.files.names)
        if (!store_has(store, STORE_DATA, *name) && !store_list_has(&replacement->old.files, *name))
            return false;
    return true;
}

static struct error *is_unchanged(const struct replacement *replacement, const struct stat *status,
                                  bool *unchanged)
{
    SCOPED(directory_release) struct directory now = {0};
    *unchanged = status->st_ino == replacement->status.st_ino;
    if (!is_readable(replacement))
        return NULL;
    OWNED(error_free) struct error *error = archive_read_member(replacement->member, &now);
    *unchanged = !error && hash128_equal(now.hash, replacement->old.hash);
    return archive_member_is_gone(replacement->member, error) ? NULL : TAKE(error);
}

/* Only root can keep another's ownership. The group must stay, because it says who may read. */
static struct error *copy_attributes(const char *path, const struct stat *status)
{
    SCOPED(fd_close) int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    if (fd < 0 ||
        (fchown(fd, status->st_uid, status->st_gid) < 0 &&
         fchown(fd, (uid_t)-1, status->st_gid) < 0) ||
        fchmod(fd, status->st_mode & ALLPERMS) < 0 || futimens(fd, times) < 0 || fsync(fd) < 0)
        return error_system("cannot keep its group, mode and time");
    return NULL;
}

/*
 * `rm`, `mv` and a stream with -f take no lock. Where the file system has RENAME_EXCHANGE, we can
 * detect that one of them has just removed or replaced the member, and leave its change in place.
 */
static struct error *take_place(const char *path, const char *member, const struct stat *expected,
                                bool *taken)
{
    struct stat displaced;
    if (renameat2(AT_FDCWD, path, AT_FDCWD, member, RENAME_EXCHANGE) < 0) {
        *taken = (errno == EINVAL || errno == ENOSYS) && rename(path, member) == 0;
        return *taken || errno == ENOENT ? NULL : error_system("cannot replace it");
    }
    *taken = lstat(path, &displaced) == 0 && displaced.st_ino == expected->st_ino;
    if (!*taken && rename(path, member) < 0)
        return error_system("cannot put it back from %s", path);
    return NULL;
}

struct error *replacement_install(const struct replacement *replacement, const struct store *store,
                                  bool *installed)
{
    const char *path = replacement->path, *member = replacement->member;
    SCOPED(fd_close) int folder = -1;
    struct stat status;
    bool unchanged = false;
    *installed = false;
    if (access(path, F_OK) == 0 && has_new_files(replacement, store) && lstat(member, &status) == 0)
        TRY(is_unchanged(replacement, &status, &unchanged));
    if (!unchanged)
        return NULL;
    OWNED(error_free) struct error *error = folder_open_parent(member, &folder);
    if (error)
        return archive_member_is_gone(member, error) ? NULL : TAKE(error);
    TRY(copy_attributes(path, &status) ?: take_place(path, member, &status, installed));
    unlink(path); /* by now it is the old file, if it is anything */
    /* The old file's data may be deleted next. */
    return fsync(folder) < 0 && errno != EINVAL ? error_system("cannot sync its folder") : NULL;
}

struct error *replacement_drop_earlier(const struct store *store, const char *path)
{
    SCOPED(replacement_release) struct replacement replacement = {0};
    OWNED(source_close) struct source *old = NULL;
    SCOPED(directory_release) struct directory directory = {0};
    SCOPED(earlier_release) struct earlier_form form = {0};
    TRY(replacement_start(&replacement, path) ?: archive_open_member(path, &old));
    TRY(directory_read(old, &directory));
    if (!directory.earlier.size || !store_has_files(store, &directory.files))
        return NULL;
    TRY(earlier_read(old, &directory, &form));
    if (store_has_files(store, &form.directory.files))
        return NULL;
    const uint64_t end = directory.earlier.offset;
    directory.earlier = (struct extent){0};
    TRY(write_with_directory(&replacement, store, old, end, &directory));
    return replacement_install(&replacement, store, &(bool){0});
}
