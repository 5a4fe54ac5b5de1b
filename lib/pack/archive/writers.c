#include "pack/archive/writers.h"

#include "source/elf.h"
#include "source/input.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <time.h>

#define QUIET_MINUTES 10

/* /proc lists the files that processes have open. The mode of each link says how it was opened. */
static struct error *check_visible_processes(const char *path)
{
    SCOPED(globfree) glob_t links = {0};
    if (glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links) == GLOB_NOSPACE)
        return error_no_memory();
    for (size_t i = 0; i < links.gl_pathc; i++) {
        const char *link = links.gl_pathv[i], *process = text_after(link, "/proc/");
        struct stat status;
        if (lstat(link, &status) == 0 && status.st_mode & S_IWUSR && path_is_same_file(link, path))
            return error_new(ERROR_STORAGE, "not removed: process %.*s has it open for writing",
                             (int)strcspn(process, "/"), process);
    }
    return NULL;
}

/* On these file systems, every writer runs on this host. */
static bool is_local(int fd)
{
    static const uint32_t types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (fstatfs(fd, &system) == 0 && (uint32_t)system.f_type == types[i])
            return true;
    return false;
}

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN
};

/* The kernel grants a read lease only if nobody writes, but only to the file's owner or to root. */
static enum writers ask_kernel(const char *path)
{
    SCOPED(fd_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* A writer that comes before the lease is closed would otherwise end us by SIGIO. */
    if (fd < 0 || !is_local(fd) || fcntl(fd, F_SETSIG, SIGURG) < 0)
        return WRITERS_UNKNOWN;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return WRITERS_NONE;
    return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
}

/* Only a plain dump can grow unnoticed: any other form that is cut short is refused anyway. */
static struct error *check_finished(const char *path)
{
    SCOPED(input_release) struct input input = {0};
    struct stat status;
    if (stat(path, &status) < 0 || status.st_mtime < time(NULL) - QUIET_MINUTES * 60)
        return NULL;
    TRY(input_open_any(path, &input));
    if (!input.source || strcmp(input.source->form, "plain") != 0)
        return NULL;
    struct elf_table table;
    OWNED(error_free)
    struct error *cut =
        elf_table_locate(input.source, (struct extent){0, input.source->size}, &table);
    if (!cut && table.count && elf_table_end(&table) <= input.source->size)
        return NULL;
    return error_new(
        ERROR_STORAGE,
        "not removed: it is incomplete, and a process of another user or host may still "
        "be writing it; try again once it has not changed for %d minutes",
        QUIET_MINUTES);
}

struct error *writers_check_none(const char *path)
{
    const enum writers writers = ask_kernel(path);
    if (writers == WRITERS_NONE)
        return NULL;
    TRY(check_visible_processes(path));
    if (writers == WRITERS_SOME)
        return error_new(ERROR_STORAGE, "not removed: some process has it open for writing");
    return check_finished(path);
}
