#include "pack/write/protection.h"

#include "pack/format/parity.h"
#include "pack/write/catalog.h"

#include <fcntl.h>
#include <unistd.h>

struct error *protection_copy_rights(const struct stat *model, const struct outfile *file)
{
    /* Only root can give a file away, and not every file system has modes. */
    const bool given = fchown(file->fd, model->st_uid, model->st_gid) == 0;
    fchmod(file->fd, model->st_mode & DEFFILEMODE);
    return given ? NULL : permissions_restrict(permissions_of(model), file->fd);
}

static void start_writeback(const struct outfile *file)
{
    sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE); /* only a hint */
}

/* Parity gives away the file's bytes, so the same people may read both. */
static struct error *write_parity(const struct store *store, struct store_name name,
                                  struct source *file, const struct stat *status, unsigned flags)
{
    SCOPED(fd_close) int folder = -1;
    OWNED(outfile_close) struct outfile *parity = NULL;
    const struct short_text path = store_path_in(STORE_PARITY, name);
    TRY(store_open_folder(store, path.text, &folder));
    TRY(outfile_create_at(folder, path_base(path.text), permissions_of(status), flags, &parity));
    TRY(protection_copy_rights(status, parity) ?: parity_write(file, name, parity));
    start_writeback(parity);
    return outfile_commit(parity);
}

/*
 * The disk works on the file while its parity is computed. The parity gets no sync of its own,
 * which would slow a small dump by a quarter: if a power cut takes it, no dump has lost anything,
 * and -t says so.
 */
struct error *protection_commit(const struct store *store, struct store_name name,
                                struct outfile *file)
{
    start_writeback(file);
    OWNED(source_close) struct source *written = NULL;
    SCOPED(fd_close) int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system("cannot read %s back", file->name);
    TRY(source_from_file(&fd, file->size, permissions_of(&status), &written));
    return write_parity(store, name, written, &status, 0) ?: outfile_commit(file);
}

struct error *protection_add(const struct store *store, struct store_name name)
{
    OWNED(source_close) struct source *file = NULL;
    struct stat status;
    TRY(store_open_in(store, STORE_DATA, name, &file));
    TRY(error_at(catalog_verify(file), "%s", store_path(name).text));
    return store_examine(store, STORE_DATA, name, &status)
               ?: write_parity(store, name, file, &status, OUTFILE_REPLACE | OUTFILE_SYNC);
}
