#include "run/packer.h"

#include "base/file.h"
#include "run/channel.h"
#include "run/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* Listing tensors takes seconds at most, but never starts in a job that hangs holding the GIL. */
#define PROMPT_MILLISECONDS 2000
#define LATE_MILLISECONDS 20000

/* Both sockets stay open until the process ends, which is how the peers learn that it has ended. */
static int run_channel = -1, torch_channel = -1;

/* The process that the driver started, and waits for, ends when this pipe is closed. */
static int holds_driver = -1;

static void send_to_run(enum channel_tag tag, const char *text)
{
    SCOPED(buffer_release) struct buffer message = {0};
    buffer_printf(&message, "%c%s", tag, text);
    if (run_channel >= 0 && !message.failed)
        send(run_channel, message.data, message.size, MSG_NOSIGNAL);
}

/* Containers that share a network may use the same process ids, so the name has the namespace. */
static int connect_to_torch(pid_t crashed)
{
    struct stat space;
    if (!crashed || stat("/proc/self/ns/pid", &space) < 0)
        return -1;
    const struct short_text name =
        short_printf("cudcore-torch.%" PRIu64 ".%ld", (uint64_t)space.st_ino, (long)crashed);
    SCOPED(fd_close) int channel = channel_connect(name.text);
    return channel >= 0 && channel_peer(channel).pid == crashed ? fd_take(&channel) : -1;
}

/* The driver waits for its command, so this process stays until its successor has ended. */
static _Noreturn void wait_for_successor(pid_t middle, int alive[2])
{
    close(STDIN_FILENO);
    close(STDERR_FILENO);
    fd_close(&run_channel);
    fd_close(&torch_channel);
    fd_close(&alive[1]);
    waitpid(middle, NULL, 0);
    char ignored;
    _exit(TEMP_FAILURE_RETRY(read(alive[0], &ignored, 1)) != 0);
}

/*
 * torchrun kills a worker's process group, and vLLM and SGLang kill its descendants. SIGKILL would
 * lose the whole dump, so the work moves to a process that is outside the group and is no
 * descendant. If a fork fails, the current process does the work.
 */
static void leave_the_job(void)
{
    int alive[2];
    if (pipe2(alive, O_CLOEXEC) < 0)
        return;
    const pid_t middle = fork();
    if (middle > 0)
        wait_for_successor(middle, alive);
    fd_close(&alive[0]);
    holds_driver = alive[1];
    setsid();
    const pid_t parent = getpid();
    if (middle == 0 && fork() > 0)
        _exit(0);
    /* Until that parent has ended, we are still a descendant of the job's process. */
    while (getppid() == parent)
        usleep(100);
}

void packer_announce(pid_t crashed)
{
    const bool from_cudcore_run = environment_get(CHANNEL_CRASHED_VARIABLE);
    const char *name = environment_get(CHANNEL_VARIABLE);
    torch_channel = connect_to_torch(crashed);
    /* A script of the job may pack old dumps. Only the driver's packers are part of the run. */
    if (name && (from_cudcore_run || (crashed && environment_users_target())))
        run_channel = channel_connect(name);
    /* A command that the user wrote may rely on the packer's messages and exit status. */
    if (run_channel >= 0 && from_cudcore_run) {
        /* pytest and most launchers capture the job's standard error, and would hide a warning. */
        dup2(run_channel, STDERR_FILENO);
        leave_the_job();
    }
    send_to_run(CHANNEL_BEGUN, short_printf("%ld %ld", (long)crashed, (long)getpid()).text);
}

void packer_report_saved(const char *path)
{
    OWNED(free) char *absolute = run_channel < 0 ? NULL : realpath(path, NULL);
    send_to_run(CHANNEL_SAVED, absolute ?: path);
}

/* Receives descriptors, and keeps the latest. Returns false on a timeout before the peer closes. */
static bool receive_files(int milliseconds, int *file)
{
    while (poll(&(struct pollfd){torch_channel, POLLIN}, 1, milliseconds) > 0) {
        char byte;
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *file)];
        struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        if (recvmsg(torch_channel, &message, MSG_CMSG_CLOEXEC) <= 0)
            return true;
        const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (header && header->cmsg_type == SCM_RIGHTS &&
            header->cmsg_len == CMSG_LEN(sizeof *file)) {
            fd_close(file);
            memcpy(file, CMSG_DATA(header), sizeof *file);
        }
    }
    return false;
}

/*
 * The driver waits for us, and the job may hold Python's GIL while it waits for the driver. In that
 * case no file can arrive until we have ended, so a child process waits for a late file.
 */
void packer_collect_buffers(buffers_keeper *keep, const void *context)
{
    if (torch_channel < 0)
        return;
    SCOPED(fd_close) int file = -1;
    const bool late = !receive_files(PROMPT_MILLISECONDS, &file);
    const pid_t child = late ? fork() : -1;
    if (child > 0)
        return;
    if (late) {
        fd_close(&holds_driver);
        receive_files(LATE_MILLISECONDS, &file);
    }
    if (file >= 0 && keep(context, short_printf("/proc/self/fd/%d", file).text))
        send(torch_channel, "1", 1, MSG_NOSIGNAL);
    if (child == 0)
        _exit(0);
}
