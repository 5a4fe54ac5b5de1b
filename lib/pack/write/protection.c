#include "pack/write/protection.h"

#include "pack/write/catalog.h"

#include <fcntl.h>
#include <unistd.h>

#define WRITEBACK_STEP KIB(256)

struct error *protection_copy_rights(const struct stat *model, const struct outfile *file)
{
    /* Only root can give a file away, and not every file system has modes. */
    const bool given = fchown(file->fd, model->st_uid, model->st_gid) == 0;
    fchmod(file->fd, model->st_mode & DEFFILEMODE);
    return given ? NULL : permissions_restrict(permissions_of(model), file->fd);
}

void protection_release(struct protected_file *file)
{
    outfile_close(file->out);
    parity_sum_release(&file->sum);
    *file = (struct protected_file){0};
}

/* The headers and lists between frames are small, so they are simply read back. */
static struct error *sum_up_to(struct protected_file *file, uint64_t end)
{
    SCOPED(buffer_release) struct buffer bytes = {0};
    TRY(buffer_resize(&bytes, end - file->sum.size));
    TRY(outfile_read_back(file->out, file->sum.size, bytes.data, bytes.size));
    return parity_sum_add(&file->sum, buffer_bytes(&bytes));
}

/* The parity of code is a copy, which is made from the finished file. */
static bool is_summed(const struct protected_file *file)
{
    return file->name.category != CATEGORY_CODE;
}

/* The disk writes while we pack, so that the sync at the end has little left to wait for. */
static void hand_over(struct protected_file *file)
{
    const uint64_t size = (file->out->size - file->handed_over) / WRITEBACK_STEP * WRITEBACK_STEP;
    if (size)
        sync_file_range(file->out->fd, (off_t)file->handed_over, (off_t)size,
                        SYNC_FILE_RANGE_WRITE);
    file->handed_over += size;
}

struct error *protection_follow(struct protected_file *file, struct bytes frame)
{
    hand_over(file);
    const uint64_t start = file->out->size - frame.size, skipped = -start % PARITY_BLOCK;
    if (!is_summed(file) || frame.size < skipped)
        return NULL;
    const size_t whole = (frame.size - skipped) / PARITY_BLOCK * PARITY_BLOCK;
    return sum_up_to(file, start + skipped)
               ?: parity_sum_add(&file->sum, (struct bytes){frame.data + skipped, whole});
}

/* Parity gives away the file's bytes, so the same people may read both. */
static struct error *create_parity(const struct store *store, struct store_name name,
                                   const struct stat *status, unsigned flags,
                                   struct outfile **parity)
{
    SCOPED(fd_close) int folder = -1;
    const struct short_text path = store_path_in(STORE_PARITY, name);
    TRY(store_open_folder(store, path.text, &folder));
    TRY(outfile_create_at(folder, path_base(path.text), permissions_of(status), flags, parity));
    return protection_copy_rights(status, *parity);
}

static struct error *write_new_parity(struct protected_file *file, struct outfile *parity)
{
    if (is_summed(file))
        return sum_up_to(file, file->out->size) ?: parity_sum_write(&file->sum, file->name, parity);
    OWNED(source_close) struct source *written = NULL;
    SCOPED(fd_close) int fd = fcntl(file->out->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_system("cannot read %s back", file->out->name);
    TRY(source_from_file(&fd, file->out->size, (struct permissions){0}, &written));
    return parity_write(written, file->name, parity);
}

/*
 * The parity gets no sync of its own, which would slow a small dump by a quarter: if a power cut
 * takes it, no dump has lost anything, and -t says so.
 */
struct error *protection_commit(const struct store *store, struct protected_file *file)
{
    OWNED(outfile_close) struct outfile *parity = NULL;
    struct stat status;
    if (fstat(file->out->fd, &status) < 0)
        return error_system("cannot examine %s", file->out->name);
    TRY(create_parity(store, file->name, &status, 0, &parity) ?: write_new_parity(file, parity));
    sync_file_range(parity->fd, 0, 0, SYNC_FILE_RANGE_WRITE); /* only a hint */
    return outfile_commit(parity) ?: outfile_commit(file->out);
}

struct error *protection_add(const struct store *store, struct store_name name)
{
    OWNED(source_close) struct source *file = NULL;
    OWNED(outfile_close) struct outfile *parity = NULL;
    struct stat status;
    TRY(store_open_in(store, STORE_DATA, name, &file));
    TRY(error_at(catalog_verify(file), "%s", store_path(name).text));
    TRY(store_examine(store, STORE_DATA, name, &status));
    TRY(create_parity(store, name, &status, OUTFILE_REPLACE | OUTFILE_SYNC, &parity));
    return parity_write(file, name, parity) ?: outfile_commit(parity);
}
