/* The dumps that the driver pipes to packers. Each packer stays connected while it works. */
#pragma once

#include "base/text.h"
#include "run/request.h"

#include <sys/types.h>

struct piped_dump {
    int channel;           /* -1 once the packer has ended */
    pid_t crashed, packer; /* 0 if not known */
    char *path;            /* NULL until the dump is saved */
};

struct piped_dumps {
    struct short_text name; /* of the socket */
    int listener;
    int events; /* becomes readable when piped_dumps_update has something to do */
    VECTOR(struct piped_dump) list;
    size_t unfinished;
};

#define PIPED_DUMPS_CLOSED           \
    {                                \
        .listener = -1, .events = -1 \
    }

struct error *piped_dumps_open(struct piped_dumps *dumps);
void piped_dumps_release(struct piped_dumps *dumps);

/* Takes in what packers have said, without waiting. Their warnings go to `warn`. */
struct error *piped_dumps_update(struct piped_dumps *dumps, run_listener *warn);

/* Whether the process is a packer that has not finished. */
bool piped_dumps_has_packer(const struct piped_dumps *dumps, pid_t process);
