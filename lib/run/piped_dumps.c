#include "run/piped_dumps.h"

#include "base/file.h"
#include "run/channel.h"
#include "run/process.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

static struct error *watch(const struct piped_dumps *dumps, int fd)
{
    if (epoll_ctl(dumps->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}) < 0)
        return error_system("cannot watch a local socket");
    return NULL;
}

struct error *piped_dumps_open(struct piped_dumps *dumps)
{
    dumps->events = epoll_create1(EPOLL_CLOEXEC);
    if (dumps->events < 0)
        return error_system("cannot watch a local socket");
    return channel_listen(&dumps->name, &dumps->listener) ?: watch(dumps, dumps->listener);
}

void piped_dumps_release(struct piped_dumps *dumps)
{
    VECTOR_EACH (dump, &dumps->list) {
        fd_close(&dump->channel);
        free(dump->path);
    }
    vector_release(&dumps->list);
    fd_close(&dumps->listener);
    fd_close(&dumps->events);
}

/* A job may change its user, as it does with runuser in a container. */
static bool belongs_to_job(int channel)
{
    const struct ucred peer = channel_peer(channel);
    return peer.uid == geteuid() || process_is_descendant(peer.pid);
}

static struct error *accept_packers(struct piped_dumps *dumps)
{
    for (;;) {
        SCOPED(fd_close)
        int channel = accept4(dumps->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (channel < 0)
            return errno == EAGAIN ? NULL : error_system("cannot hear from a packer");
        if (!belongs_to_job(channel))
            continue;
        TRY(watch(dumps, channel));
        TRY(VECTOR_PUSH(&dumps->list, (struct piped_dump){fd_take(&channel)}));
        dumps->unfinished++;
    }
}

static struct error *take_message(struct piped_dump *dump, char *message, run_listener *warn)
{
    if (*message == CHANNEL_BEGUN) {
        dump->crashed = (pid_t)strtol(message + 1, &message, 10);
        dump->packer = (pid_t)strtol(message, NULL, 10);
    } else if (*message == CHANNEL_SAVED) {
        free(TAKE(dump->path));
        return string_copy(&dump->path, message + 1);
    } else {
        for (const char *line; (line = strsep(&message, "\n"));)
            if (*line)
                warn(NULL, "%s", text_after(line, "cudcore-pack: -: ") ?: line);
    }
    return NULL;
}

static void note_end(struct piped_dumps *dumps, struct piped_dump *dump, run_listener *warn)
{
    fd_close(&dump->channel);
    dumps->unfinished--;
    if (!dump->path && dump->crashed)
        warn(NULL, "the GPU core dump of process %ld was not saved", (long)dump->crashed);
    else if (!dump->path)
        warn(NULL, "a GPU core dump was not saved");
}

static struct error *read_messages(struct piped_dumps *dumps, struct piped_dump *dump,
                                   run_listener *warn)
{
    while (dump->channel >= 0) {
        char message[4 * PATH_MAX];
        const ssize_t size = recv(dump->channel, message, sizeof message - 1, 0);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size > 0) {
            message[size] = '\0';
            TRY(take_message(dump, message, warn));
        } else {
            note_end(dumps, dump, warn);
        }
    }
    return NULL;
}

struct error *piped_dumps_update(struct piped_dumps *dumps, run_listener *warn)
{
    /* Read first: a packer that has ended frees the descriptor that the next one may need. */
    VECTOR_EACH (dump, &dumps->list)
        TRY(read_messages(dumps, dump, warn));
    return accept_packers(dumps);
}

bool piped_dumps_has_packer(const struct piped_dumps *dumps, pid_t process)
{
    VECTOR_EACH (dump, &dumps->list)
        if (dump->channel >= 0 && dump->packer == process)
            return true;
    return false;
}
