/*
 * Reads a stream and keeps what was read, so that the stream can be started again. A pipe is the
 * only copy of its bytes, and they must not be lost to a library that then cannot use them.
 */
#pragma once

#include "source/stream.h"

struct recording;

/* Takes over `*stream`, unless it fails. */
struct error *recording_start(struct stream **stream, struct recording **recording);
void recording_free(struct recording *recording);

/* Gives the next bytes, which last until the next call; none at the end. */
struct error *recording_read(struct recording *recording, struct bytes *bytes);

/* Reads the rest, and lends the descriptor of a scratch file that holds the whole stream. */
struct error *recording_spool(struct recording *recording, int *fd);

/* Stops keeping bytes, and so rules out recording_replay. */
void recording_stop(struct recording *recording);

/* Turns the recording into the whole stream, from its start. It cannot fail. */
struct stream *recording_replay(struct recording *recording);
