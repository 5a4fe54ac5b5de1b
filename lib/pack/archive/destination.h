/* Where one dump goes: the name of its pack or .cudref, and the file that is being written. */
#pragma once

#include "pack/archive/request.h"
#include "source/input.h"

/* Set `operand`, `input` and `request`, and leave the other fields at zero. */
struct destination {
    const char *operand;
    const struct input *input;
    struct save_request request;

    char *path;
    char *member;           /* the path within the archive */
    struct error *bad_name; /* why a stream does not get the name that was asked for */
    struct pack_output output;
};

void destination_release(struct destination *destination);

/* Gives HOST.PID.TIME, as the driver names its files. If `crashed` is 0, our own PID is used. */
struct error *destination_stream_name(pid_t crashed, char **name);

/*
 * Copies the input's labels to the output, or for a pipe describes the host and the crashed
 * process. Then applies the request's labels.
 */
struct error *destination_label(struct destination *destination);

/* Sets `path`, and creates nothing. */
struct error *destination_choose(struct destination *destination);

/* Opens the archive, making it if need be. */
struct error *destination_open_archive(struct destination *destination);

/*
 * Tries to take the archive's lock without waiting, and sets `*busy` if another process holds it.
 * Warns if the lock is busy or cannot be taken at all.
 */
void destination_try_lock(struct destination *destination, bool *busy);

/* Waits for a lock that was busy. */
struct error *destination_wait_for_lock(struct destination *destination);

/* Starts the output's file. */
struct error *destination_create(struct destination *destination);

/* After the commit, sets `path` to the name that the file got, and warns if that is unexpected. */
struct error *destination_finish(struct destination *destination);
