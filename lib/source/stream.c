#include "source/stream.h"

#include "base/alloc.h"
#include "base/limits.h"
#include "base/progress.h"
#include "source/elf.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define MAGIC_SIZE 4
#define PIPE_CAPACITY (1 << 20)
#define STOP_POLL_MILLISECONDS 200
#define ZSTD_LARGEST_WINDOW_LOG 31
#define LARGE_WINDOW MIB(9) /* zstd -19 needs 8 MiB, and some buffers */
#define ZLIB_GZIP_ONLY (16 + MAX_WBITS)

struct stream {
    int fd; /* or else `reader` */
    struct stream_reader reader;
    const char *form;
    /* Takes some of `pending` and gives up to `size` bytes. */
    size_t (*decode)(struct stream *stream, uint8_t *data, size_t size);
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool inside_frame, drained;
    struct error *reader_flaw; /* reported once all earlier bytes are decoded */
    struct error *flaw;
    uint64_t position, limit;
    uint8_t head[ELF_HEADER_SIZE];
    size_t head_size;
    struct bytes pending;
    uint8_t raw[KIB(128)];
};

static void end_with(struct stream *stream, struct error *flaw)
{
    if (stream->flaw)
        error_free(flaw);
    else
        stream->flaw = flaw;
}

/* Waits in short spells, because the signal that asks us to stop may reach another thread. */
static size_t read_descriptor(struct stream *stream, uint8_t *data, size_t size)
{
    while (!stream->drained) {
        struct pollfd waiting = {.fd = stream->fd, .events = POLLIN};
        const bool ready = poll(&waiting, 1, STOP_POLL_MILLISECONDS) > 0;
        const ssize_t got = ready ? read(stream->fd, data, size) : -1;
        if (got > 0)
            return (size_t)got;
        if (ready && got < 0 && errno != EINTR && errno != EAGAIN)
            end_with(stream, error_system("cannot read"));
        else if (!ready && stop_requested())
            end_with(stream, error_new(ERROR_TRUNCATED, "a signal ended the wait for more input"));
        stream->drained = got == 0 || stream->flaw;
    }
    return 0;
}

static size_t read_raw(struct stream *stream, uint8_t *data, size_t size)
{
    if (stream->drained || !stream->reader.read)
        return read_descriptor(stream, data, size);
    const size_t got =
        stream->reader.read(stream->reader.context, data, size, &stream->reader_flaw);
    stream->drained = !got;
    return got;
}

static void consume(struct stream *stream, size_t size)
{
    stream->pending = (struct bytes){stream->pending.data + size, stream->pending.size - size};
}

static size_t decode_plain(struct stream *stream, uint8_t *data, size_t size)
{
    if (!stream->pending.size)
        return read_raw(stream, data, size);
    size = min_u64(size, stream->pending.size);
    memcpy(data, stream->pending.data, size);
    consume(stream, size);
    return size;
}

static void refill(struct stream *stream)
{
    if (!stream->pending.size)
        stream->pending =
            (struct bytes){stream->raw, read_raw(stream, stream->raw, sizeof stream->raw)};
}

static size_t decode_gzip(struct stream *stream, uint8_t *data, size_t size)
{
    refill(stream);
    /* Like gzip, let zeros pad the end. */
    while (!stream->inside_frame && stream->pending.size && !stream->pending.data[0])
        consume(stream, 1);
    if (!stream->pending.size && !stream->inside_frame)
        return 0;
    z_stream *gzip = &stream->gzip;
    gzip->next_in = stream->raw + (stream->pending.data - stream->raw);
    gzip->avail_in = (uInt)stream->pending.size;
    gzip->next_out = data;
    gzip->avail_out = (uInt)min_u64(size, GIB(1));
    const int status = inflate(gzip, Z_NO_FLUSH);
    consume(stream, stream->pending.size - gzip->avail_in);
    const size_t made = (size_t)(gzip->next_out - data);
    stream->inside_frame = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(gzip);
    else if (status == Z_MEM_ERROR)
        end_with(stream, error_no_memory());
    else if (status != Z_OK && status != Z_BUF_ERROR)
        end_with(stream, error_new(ERROR_STORAGE, "the gzip stream is corrupt: %s",
                                   gzip->msg ?: "bad data"));
    return made;
}

static size_t decode_zstd(struct stream *stream, uint8_t *data, size_t size)
{
    refill(stream);
    if (!stream->pending.size && !stream->inside_frame)
        return 0;
    ZSTD_inBuffer in = {stream->pending.data, stream->pending.size, 0};
    ZSTD_outBuffer out = {data, size, 0};
    const size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
    consume(stream, in.pos);
    stream->inside_frame = status != 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        end_with(stream, error_no_memory());
    else if (ZSTD_isError(status))
        end_with(stream, error_new(ERROR_STORAGE, "the zstd stream is corrupt: %s",
                                   ZSTD_getErrorName(status)));
    return out.pos;
}

static size_t decode_fully(struct stream *stream, uint8_t *data, size_t size)
{
    size_t done = 0;
    while (done < size && !stream->flaw) {
        const size_t made = stream->decode(stream, data + done, size - done);
        done += made;
        if (made || stream->pending.size || !stream->drained)
            continue;
        end_with(stream, TAKE(stream->reader_flaw));
        if (stream->inside_frame)
            end_with(stream,
                     error_new(ERROR_TRUNCATED, "the %s stream is cut short", stream->form));
        break;
    }
    return done;
}

static bool is_gzip(struct bytes head)
{
    return head.size >= 2 && load_u16(head.data) == 0x8b1f;
}

static bool is_zstd(struct bytes head)
{
    const uint32_t magic = head.size >= MAGIC_SIZE ? load_u32(head.data) : 0;
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

bool stream_is_compressed(struct bytes head)
{
    return is_gzip(head) || is_zstd(head);
}

static struct error *choose_decoder(struct stream *stream)
{
    size_t size = 0;
    while (size < MAGIC_SIZE && !stream->drained)
        size += read_raw(stream, stream->raw + size, MAGIC_SIZE - size);
    stream->pending = (struct bytes){stream->raw, size};
    if (is_gzip(stream->pending)) {
        stream->form = "gzip";
        stream->decode = decode_gzip;
        return inflateInit2(&stream->gzip, ZLIB_GZIP_ONLY) == Z_OK ? NULL : error_no_memory();
    }
    if (is_zstd(stream->pending)) {
        stream->form = "zstd";
        stream->decode = decode_zstd;
        stream->zstd = ZSTD_createDCtx();
        if (!stream->zstd)
            return error_no_memory();
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, ZSTD_LARGEST_WINDOW_LOG);
    }
    return NULL;
}

/* A dump's header says roughly how long the dump is, which bounds what it may expand to. */
static uint64_t expansion_limit(const struct stream *stream)
{
    if (strcmp(stream->form, "plain") == 0 || stream->head_size < ELF_HEADER_SIZE ||
        memcmp(stream->head, ELFMAG, SELFMAG) != 0)
        return LIMIT_DUMP_SIZE;
    const uint64_t table = load_u64(stream->head + offsetof(Elf64_Ehdr, e_shoff));
    return (table < LIMIT_DUMP_SIZE - LIMIT_STREAM_TAIL ? table : 0) + LIMIT_STREAM_TAIL;
}

struct error *stream_new(const struct stream_reader *reader, struct stream **created)
{
    struct stream *stream;
    TRY(ALLOC(&stream, 1));
    stream->fd = -1;
    stream->reader = *reader;
    stream->form = reader->form;
    stream->decode = decode_plain;
    *created = stream;
    return NULL;
}

void stream_start(struct stream *stream)
{
    stream->head_size = decode_fully(stream, stream->head, sizeof stream->head);
    stream->limit = expansion_limit(stream);
}

/* Takes over `created`. */
static struct error *start_decoding(struct stream *created, struct stream **opened)
{
    OWNED(stream_close) struct stream *stream = created;
    TRY(choose_decoder(stream));
    stream_start(stream);
    if (!stream->head_size && stream->flaw)
        return stream_take_flaw(stream);
    *opened = TAKE(stream);
    return NULL;
}

struct error *stream_open(int *fd, struct stream **opened)
{
    struct stream *stream;
    TRY(stream_new(&(struct stream_reader){.form = "plain"}, &stream));
    stream->fd = fd_take(fd);
    fcntl(stream->fd, F_SETPIPE_SZ, PIPE_CAPACITY); /* fewer wake-ups, if it is a pipe at all */
    return start_decoding(stream, opened);
}

struct error *stream_open_reader(const struct stream_reader *reader, struct stream **opened)
{
    struct stream *stream = NULL;
    struct error *error = stream_new(reader, &stream);
    if (error && reader->close)
        reader->close(reader->context);
    return error ?: start_decoding(stream, opened);
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    error_free(stream->flaw);
    error_free(stream->reader_flaw);
    fd_close(&stream->fd);
    if (stream->reader.close)
        stream->reader.close(stream->reader.context);
    free(stream);
}

const char *stream_form(const struct stream *stream)
{
    return stream->form;
}

bool stream_has_large_window(const struct stream *stream)
{
    return ZSTD_sizeof_DCtx(stream->zstd) > LARGE_WINDOW || strcmp(stream->form, "xz") == 0;
}

struct bytes stream_head(const struct stream *stream)
{
    return (struct bytes){stream->head, stream->head_size};
}

size_t stream_read(struct stream *stream, uint8_t *data, size_t size)
{
    size_t done = 0;
    if (stream->position < stream->head_size) {
        done = min_u64(size, stream->head_size - stream->position);
        memcpy(data, stream->head + stream->position, done);
    }
    done += decode_fully(stream, data + done, size - done);
    stream->position += done;
    if (stream->position <= stream->limit)
        return done;
    end_with(stream, error_new(ERROR_LIMIT, "the stream runs past its limit of %" PRIu64 " bytes",
                               stream->limit));
    done -= stream->position - stream->limit;
    stream->position = stream->limit;
    return done;
}

struct error *stream_take_flaw(struct stream *stream)
{
    return TAKE(stream->flaw);
}
