#include "run/channel.h"

#include "base/file.h"

#include <stdio.h>
#include <sys/un.h>

/* An abstract name starts with a zero byte, and does not end with one. */
static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

struct error *channel_listen(struct short_text *name, int *listener)
{
    uint64_t random;
    TRY(random_fill((uint8_t *)&random, sizeof random));
    *name = short_printf("cudcore-run.%016" PRIx64, random);
    struct sockaddr_un address;
    const socklen_t size = make_address(name->text, &address);
    SCOPED(fd_close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_system("cannot open a local socket");
    *listener = fd_take(&fd);
    return NULL;
}

int channel_connect(const char *name)
{
    struct sockaddr_un address;
    const socklen_t size = make_address(name, &address);
    /* A listener that has stopped must not hold up a packer, so nothing on this socket blocks. */
    SCOPED(fd_close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0 ? fd_take(&fd) : -1;
}

struct ucred channel_peer(int channel)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}
