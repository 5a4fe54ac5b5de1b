#include "run/process.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#define LARGEST_PROC_FILE MIB(16)

/* Process ids are reused, so a chain of parents that is read bit by bit could form a loop. */
#define MOST_GENERATIONS 1024

void process_read(pid_t process, const char *name, struct buffer *contents)
{
    const struct short_text path = short_printf("/proc/%ld/%s", (long)process, name);
    SCOPED(fd_close) int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    OWNED(error_free)
    struct error *error = fd < 0 ? NULL : file_read_all(fd, contents, LARGEST_PROC_FILE);
    if (error)
        contents->size = 0;
}

/* What follows `field` in the text of /proc/PID/status, or "". */
static const char *status_field(struct buffer *status, const char *field)
{
    const char *line = strstr(buffer_string(status), field);
    return line ? line + strlen(field) : "";
}

pid_t process_parent(pid_t process)
{
    SCOPED(buffer_release) struct buffer status = {0};
    process_read(process, "status", &status);
    return (pid_t)strtol(status_field(&status, "\nPPid:"), NULL, 10);
}

bool process_is_running(pid_t process)
{
    SCOPED(buffer_release) struct buffer status = {0};
    process_read(process, "status", &status);
    const char state = *status_field(&status, "\nState:\t");
    /* The state is that of the main thread, which may have ended before the others. */
    const long threads = strtol(status_field(&status, "\nThreads:"), NULL, 10);
    return threads > 1 || (state && state != 'Z' && state != 'X');
}

bool process_is_descendant(pid_t process)
{
    for (int i = 0; process && i < MOST_GENERATIONS; i++) {
        process = process_parent(process);
        if (process == getpid())
            return true;
    }
    return false;
}

bool process_reads_pipe(pid_t process)
{
    char target[sizeof "pipe:"] = "";
    const struct short_text path = short_printf("/proc/%ld/fd/0", (long)process);
    return readlink(path.text, target, sizeof target - 1) > 0 && strcmp(target, "pipe:") == 0;
}

struct process_search {
    process_list *found;
    bool only_pipe_readers;
};

static struct error *add_if_wanted(void *context, const char *name)
{
    const struct process_search *search = context;
    uint64_t number;
    if (!text_to_number(name, &number))
        return NULL;
    const pid_t process = (pid_t)number;
    if (search->only_pipe_readers && !process_reads_pipe(process))
        return NULL;
    return process_is_descendant(process) && process_is_running(process)
               ? VECTOR_PUSH(search->found, process)
               : NULL;
}

static struct error *search_processes(struct process_search search)
{
    SCOPED(fd_close) int folder = -1;
    return folder_open("/proc", &folder) ?: folder_list(folder, add_if_wanted, &search);
}

struct error *process_list_descendants(process_list *list)
{
    return search_processes((struct process_search){list});
}

struct error *process_list_pipe_readers(process_list *list)
{
    return search_processes((struct process_search){list, .only_pipe_readers = true});
}

/* The mode of each link in /proc says how the file was opened. */
bool process_writes_to(pid_t process, const struct stat *file)
{
    SCOPED(globfree) glob_t links = {0};
    glob(short_printf("/proc/%ld/fd/*", (long)process).text, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        struct stat link, target;
        if (lstat(links.gl_pathv[i], &link) == 0 && link.st_mode & S_IWUSR &&
            stat(links.gl_pathv[i], &target) == 0 && target.st_dev == file->st_dev &&
            target.st_ino == file->st_ino)
            return true;
    }
    return false;
}
