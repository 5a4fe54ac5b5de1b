#include "run/trigger.h"

#include "base/file.h"
#include "base/folder.h"
#include "run/environment.h"
#include "run/template.h"

#include <fcntl.h>
#include <unistd.h>

#define PIPE_VARIABLE "CUDA_COREDUMP_PIPE"

/* Falls back to /dev/shm if the disk is full, or if the driver would misread $TMPDIR's name. */
static struct error *make_folder(struct trigger *trigger)
{
    const char *const parents[] = {scratch_folder(), "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        OWNED(free) char *folder = NULL;
        TRY(path_join(&folder, parents[i], "cudcore-run.XXXXXX", ""));
        if (*folder == '/' && !strchr(folder, '%') && mkdtemp(folder)) {
            trigger->folder = TAKE(folder);
            return NULL;
        }
    }
    return error_system("cannot make a folder for the driver's pipes (set TMPDIR)");
}

struct error *trigger_prepare(struct trigger *trigger)
{
    static const char enable[] = "CUDA_ENABLE_USER_TRIGGERED_COREDUMP";
    TRY(environment_set(enable, environment_get(enable) ?: "1"));
    if (environment_get(PIPE_VARIABLE))
        return NULL;
    OWNED(free) char *template = NULL;
    TRY(make_folder(trigger) ?: path_join(&template, trigger->folder, "%p", ""));
    return environment_set(PIPE_VARIABLE, template);
}

void trigger_release(struct trigger *trigger)
{
    if (trigger->folder)
        error_free(folder_remove(AT_FDCWD, trigger->folder));
    free(TAKE(trigger->folder));
}

/* Opening fails at once if nobody reads the pipe. */
static bool write_to_pipe(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISFIFO(status.st_mode))
        return false;
    SCOPED(fd_close) int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && write(fd, "1", 1) == 1;
}

static struct error *trigger_process(const char *template, pid_t process, process_list *asked)
{
    SCOPED(string_list_release) string_list pipes = {0};
    TRY(template_find(template, process, &pipes));
    VECTOR_EACH (path, &pipes)
        if (write_to_pipe(*path))
            return VECTOR_PUSH(asked, process);
    return NULL;
}

struct error *trigger_dumps(process_list *asked)
{
    const char *template = environment_get(PIPE_VARIABLE);
    /* A name without %p is one pipe for all, and does not say which process listens on it. */
    if (!strstr(template, "%p"))
        return trigger_process(template, 0, asked);
    SCOPED(vector_release) process_list processes = {0};
    TRY(process_list_descendants(&processes));
    VECTOR_EACH (process, &processes)
        TRY(trigger_process(template, *process, asked));
    return NULL;
}
