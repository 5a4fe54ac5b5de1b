/*
 * The local sockets on which a packer talks to cudcore-run and to cudcore_torch. Their names are in
 * Linux's abstract namespace, so they work on a full disk and leave nothing behind.
 * doc/internals/capture.md describes the messages.
 */
#pragma once

#include "base/text.h"

#include <sys/socket.h>

/* The variable in which cudcore-run gives the name of its socket to the processes below it. */
#define CHANNEL_VARIABLE "CUDCORE_RUN"

/* Only the command that cudcore-run gives to the driver sets this, to the crashed process's id. */
#define CHANNEL_CRASHED_VARIABLE "CUDCORE_CRASHED"

/* The first byte of a packer's message to cudcore-run. Untagged messages are for the user. */
enum channel_tag {
    CHANNEL_BEGUN = 1, /* then the ids of the crashed process (or 0) and of the packer */
    CHANNEL_SAVED = 2, /* then the dump's absolute path, or nothing if it is in no file */
};

/* Listens under a new random name. The socket does not block. */
struct error *channel_listen(struct short_text *name, int *listener);

/* Returns a connected socket, or -1 if nobody listens under that name. */
int channel_connect(const char *name);

/* The peer's credentials. Check them: anybody may connect to or listen under any name. */
struct ucred channel_peer(int channel);
