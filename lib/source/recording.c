#include "source/recording.h"

#include "base/alloc.h"
#include "base/file.h"

#define CHUNK_SIZE KIB(64)
#define MOST_IN_MEMORY MIB(8)

/* The whole stream is `file`, then `memory`, then what `rest` has not yet given. */
struct recording {
    int file;
    uint64_t file_size;
    struct buffer memory;
    struct stream *rest;
    bool stopped;
    struct error *flaw;    /* why `rest` ended early */
    struct stream *replay; /* made beforehand, so that replaying needs no memory */
    uint64_t replayed;
};

static size_t read_again(void *context, uint8_t *data, size_t size, struct error **flaw)
{
    struct recording *recording = context;
    const uint64_t at = recording->replayed, in_memory = at - recording->file_size;
    if (at < recording->file_size) {
        size = min_u64(size, recording->file_size - at);
        *flaw = file_read_at(recording->file, at, data, size);
    } else if (in_memory < recording->memory.size) {
        size = min_u64(size, recording->memory.size - in_memory);
        memcpy(data, recording->memory.data + in_memory, size);
    } else {
        size = recording->flaw ? 0 : stream_read(recording->rest, data, size);
        if (!size)
            *flaw = TAKE(recording->flaw) ?: stream_take_flaw(recording->rest);
    }
    recording->replayed += size;
    return *flaw ? 0 : size;
}

static void destroy(void *context)
{
    struct recording *recording = context;
    fd_close(&recording->file);
    buffer_release(&recording->memory);
    stream_close(recording->rest);
    error_free(recording->flaw);
    free(recording);
}

struct error *recording_start(struct stream **stream, struct recording **recording)
{
    OWNED(free) struct recording *started = NULL;
    TRY(ALLOC(&started, 1));
    const struct stream_reader reader = {read_again, destroy, started, stream_form(*stream)};
    TRY(stream_new(&reader, &started->replay));
    started->file = -1;
    started->rest = TAKE(*stream);
    *recording = TAKE(started);
    return NULL;
}

void recording_free(struct recording *recording)
{
    if (recording)
        stream_close(recording->replay);
}

static struct error *move_to_file(struct recording *recording)
{
    struct buffer *memory = &recording->memory;
    if (recording->file < 0)
        TRY(file_open_scratch(&recording->file));
    TRY(error_at(
        file_write_sparse(recording->file, recording->file_size, memory->data, memory->size)
            ?: file_set_size(recording->file, recording->file_size + memory->size),
        "scratch file (set TMPDIR)"));
    recording->file_size += memory->size;
    memory->size = 0;
    return NULL;
}

struct error *recording_read(struct recording *recording, struct bytes *bytes)
{
    struct buffer *memory = &recording->memory;
    if (recording->stopped)
        memory->size = 0;
    if (memory->size >= MOST_IN_MEMORY)
        TRY(move_to_file(recording));
    uint8_t *room = buffer_room(memory, CHUNK_SIZE);
    if (!room)
        return error_no_memory();
    *bytes =
        (struct bytes){room, recording->flaw ? 0 : stream_read(recording->rest, room, CHUNK_SIZE)};
    memory->size += bytes->size;
    if (bytes->size)
        return NULL;
    const struct error *flaw = recording->flaw =
        recording->flaw ?: stream_take_flaw(recording->rest);
    return flaw ? error_new(flaw->kind, "%s", flaw->message) : NULL;
}

struct error *recording_spool(struct recording *recording, int *fd)
{
    for (struct bytes bytes = {.size = 1}; bytes.size;) {
        OWNED(error_free) struct error *error = recording_read(recording, &bytes);
        /* What arrived of a cut or corrupt stream is of use. The next read gives its flaw again. */
        if (error && (!recording->flaw || bytes.size))
            return TAKE(error);
    }
    TRY(move_to_file(recording));
    *fd = recording->file;
    return NULL;
}

void recording_stop(struct recording *recording)
{
    recording->stopped = true;
}

struct stream *recording_replay(struct recording *recording)
{
    stream_start(recording->replay);
    return recording->replay;
}
