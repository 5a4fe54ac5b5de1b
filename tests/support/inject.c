/*
 * Preloaded into a tool, makes its Nth call of some kind go wrong:
 *
 *   INJECT=alloc:N    the Nth allocation fails
 *   INJECT=write:N    the Nth call that changes a file or a folder fails, as on a full disk
 *   INJECT=kill:N     the process is killed at that call instead
 *   INJECT=full:N     from the Nth on, every write to a file below the folder $INJECT_FILE fails
 *   INJECT=open:N     the Nth opening of a file or folder by openat fails, for want of descriptors
 *   INJECT=lock:N     the Nth flock fails, as when a file server has no locks left
 *   INJECT=pause:N    the Nth flock waits until the FIFO $INJECT_FILE is opened and closed again
 *   INJECT=thread:N   the Nth thread cannot be created
 *   INJECT=shrink:N   the file $INJECT_FILE is emptied just before the Nth read by offset
 *
 * When that happens, it creates the file $INJECT_MARK, so that a test knows when N is past the end.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum mode {
    MODE_NONE,
    MODE_ALLOC,
    MODE_WRITE,
    MODE_KILL,
    MODE_FULL,
    MODE_OPEN,
    MODE_LOCK,
    MODE_PAUSE,
    MODE_THREAD,
    MODE_SHRINK,
};

static enum mode mode;
static atomic_long countdown;
static _Thread_local bool sheltered __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void read_request(void)
{
    static const char *const names[] = {
        "", "alloc:", "write:", "kill:", "full:", "open:", "lock:", "pause:", "thread:", "shrink:"};
    const char *request = getenv("INJECT");
    for (enum mode each = MODE_ALLOC; request && each <= MODE_SHRINK; each++) {
        if (strncmp(request, names[each], strlen(names[each])) == 0) {
            countdown = strtol(request + strlen(names[each]), NULL, 10);
            mode = each;
        }
    }
}

static void make_empty(const char *variable)
{
    const char *path = getenv(variable);
    if (path)
        close(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
}

static bool is_due(enum mode wanted, int error)
{
    if (mode != wanted || sheltered || --countdown != 0)
        return false;
    make_empty("INJECT_MARK");
    errno = error;
    return true;
}

static bool write_fails(void)
{
    if (is_due(MODE_KILL, 0))
        raise(SIGKILL);
    return is_due(MODE_WRITE, ENOSPC);
}

static bool folder_is_full(int fd)
{
    static atomic_bool full;
    const char *folder = getenv("INJECT_FILE");
    if (mode != MODE_FULL || !folder)
        return false;
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, folder, strlen(folder)) != 0)
        return false;
    full = full || is_due(MODE_FULL, ENOSPC);
    errno = ENOSPC;
    return full;
}

static bool shrink_first(void)
{
    if (is_due(MODE_SHRINK, 0))
        make_empty("INJECT_FILE");
    return false;
}

static bool lock_fails(void)
{
    const char *fifo = getenv("INJECT_FILE");
    if (fifo && is_due(MODE_PAUSE, 0)) {
        const int fd = open(fifo, O_RDONLY);
        for (char byte; read(fd, &byte, 1) > 0;)
            continue;
        close(fd);
    }
    return is_due(MODE_LOCK, ENOLCK);
}

/* dlsym allocates, so the allocator is reached by glibc's own names for it. */
#define WRAP_ALLOCATOR(name, parameters, arguments)                       \
    void *libc_##name parameters __asm__("__libc_" #name);                \
    void *name parameters                                                 \
    {                                                                     \
        return is_due(MODE_ALLOC, ENOMEM) ? NULL : libc_##name arguments; \
    }

WRAP_ALLOCATOR(malloc, (size_t size), (size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(realloc, (void *block, size_t size), (block, size))

/* glibc's fts_open crashes if one of its own allocations fails. */
#define SHELTER(symbol)                                                                 \
    void *wrap_##symbol(char *const *paths, int options, void *order) __asm__(#symbol); \
    void *wrap_##symbol(char *const *paths, int options, void *order)                   \
    {                                                                                   \
        sheltered = true;                                                               \
        __typeof__(wrap_##symbol) *next = (__typeof__(next))dlsym(RTLD_NEXT, #symbol);  \
        void *tree = next(paths, options, order);                                       \
        sheltered = false;                                                              \
        return tree;                                                                    \
    }

SHELTER(fts_open)
SHELTER(fts64_open)

/* The headers may give a call another symbol, such as pwrite64; `symbol` names both ends. */
#define WRAP(type, symbol, fails, parameters, arguments)                               \
    type wrap_##symbol parameters __asm__(#symbol);                                    \
    type wrap_##symbol parameters                                                      \
    {                                                                                  \
        __typeof__(wrap_##symbol) *next = (__typeof__(next))dlsym(RTLD_NEXT, #symbol); \
        return (fails) ? -1 : next arguments;                                          \
    }

#define WRAP_BY_OFFSET(suffix)                                                                \
    WRAP(ssize_t, pread##suffix, shrink_first(), (int fd, void *data, size_t size, off_t at), \
         (fd, data, size, at))                                                                \
    WRAP(ssize_t, pwrite##suffix, write_fails(),                                              \
         (int fd, const void *data, size_t size, off_t at), (fd, data, size, at))             \
    WRAP(int, openat##suffix, is_due(MODE_OPEN, EMFILE),                                      \
         (int at, const char *path, int flags, mode_t rights), (at, path, flags, rights))     \
    WRAP(int, ftruncate##suffix, write_fails(), (int fd, off_t size), (fd, size))

WRAP_BY_OFFSET()
WRAP_BY_OFFSET(64)
WRAP(ssize_t, write, fd != STDERR_FILENO && (write_fails() || folder_is_full(fd)),
     (int fd, const void *data, size_t size), (fd, data, size))
WRAP(int, flock, lock_fails(), (int fd, int how), (fd, how))
WRAP(int, pthread_create, is_due(MODE_THREAD, EAGAIN),
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument),
     (thread, attributes, start, argument))
WRAP(int, unlinkat, write_fails(), (int at, const char *path, int flags), (at, path, flags))
WRAP(int, fsync, write_fails(), (int fd), (fd))
WRAP(int, fdatasync, write_fails(), (int fd), (fd))
WRAP(int, mkdir, write_fails(), (const char *path, mode_t rights), (path, rights))
WRAP(int, mkdirat, write_fails(), (int at, const char *path, mode_t rights), (at, path, rights))
WRAP(int, link, write_fails(), (const char *from, const char *to), (from, to))
WRAP(int, linkat, write_fails(), (int at, const char *from, int in, const char *to, int flags),
     (at, from, in, to, flags))
WRAP(int, rename, write_fails(), (const char *from, const char *to), (from, to))
WRAP(int, renameat, write_fails(), (int at, const char *from, int in, const char *to),
     (at, from, in, to))
WRAP(int, renameat2, write_fails(),
     (int at, const char *from, int in, const char *to, unsigned flags), (at, from, in, to, flags))
