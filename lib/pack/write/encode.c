#include "pack/write/encode.h"

#include "pack/codec/differences.h"

/*
 * Bases slow down every reader and keep --gc from freeing their files. So a history is used only if
 * it saves a sixteenth of the frame plus 64 bytes.
 */
#define LEAST_SAVED_SHARE 16
#define LEAST_SAVED_BYTES 64

/* So little code takes only milliseconds with the best method, which gains most from siblings. */
#define LITTLE_CODE KIB(64)

static bool saves_enough(size_t with_history, size_t alone)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return true; /* its parts are not compressed, so no seed would ever have differences */
#else
    return with_history + LEAST_SAVED_BYTES + alone / LEAST_SAVED_SHARE <= alone;
#endif
}

/* Drops the error and resets the coder, whose buffers may still be marked as failed. */
static void recover(struct coder *coder, struct error *error)
{
    error_free(error);
    coder_release(coder);
}

/* Leaves `stored` empty if the history is of no use. */
static struct error *encode_with_history(const struct job_encoder *encoder,
                                         const struct bases *bases, struct codec_input input,
                                         struct buffer *stored)
{
    SCOPED(buffer_release) struct buffer history = {0}, coded = {0};
    TRY(cache_history(encoder->cache, bases, &history));
    input.history = buffer_bytes(&history);
    input.best |= input.bytes.size <= LITTLE_CODE;
    if (input.codec != CODEC_CODE) {
        input.codec = CODEC_DIFFERENCES;
        if (!differences_pay(input.history, input.bytes))
            return NULL;
    }
    TRY(codec_encode(encoder->coder, &input, &coded) ?: bases_encode(bases, stored));
    buffer_append(stored, coded.data, coded.size);
    return buffer_check(stored);
}

/* The frame is encoded already, so a failure here costs only size. */
static void try_history(const struct job_encoder *encoder, const struct codec_input *input,
                        struct job_frame *frame)
{
    SCOPED(buffer_release) struct buffer rival = {0};
    struct error *error = encode_with_history(encoder, &frame->history.bases, *input, &rival);
    if (!error && rival.size && saves_enough(rival.size, frame->stored.size)) {
        buffer_release(&frame->stored);
        frame->stored = rival;
        rival = (struct buffer){0};
        return;
    }
    history_clear(&frame->history);
    if (error)
        recover(encoder->coder, error);
}

static struct error *encode_frame(const struct job_encoder *encoder, struct codec_input input,
                                  struct job_frame *frame)
{
    if (!frame->size)
        return NULL;
    struct error *error = codec_encode(encoder->coder, &input, &frame->stored);
    if (!error && frame->history.bases.count)
        try_history(encoder, &input, frame);
    if (!error || (input.codec != CODEC_CODE && input.codec != CODEC_TABLES))
        return error;
    /* These two need more memory than the plain codec, and the dump may be the only copy. */
    recover(encoder->coder, error);
    buffer_release(&frame->stored);
    history_clear(&frame->history);
    input.codec = CODEC_PLAIN;
    return codec_encode(encoder->coder, &input, &frame->stored);
}

/* Copies each run of a stored piece to the end of its frame, and lists those of the main frame. */
static struct error *gather_piece(struct source *dump, const struct job *job,
                                  const struct code_piece *code, uint8_t *ends[JOB_FRAME_COUNT],
                                  row_run_list *main_runs)
{
    uint32_t done = 0;
    for (size_t i = code->first_run; i < code->runs_end; i++) {
        const struct row_run run = job->runs.items[i];
        const bool apart = job->split && run.sort == SORT_CODE;
        uint8_t **end = &ends[apart ? FRAME_CODE : FRAME_MAIN];
        if (code->base == BASE_TWIN)
            TRY(source_read(dump, code->base_offset + done, *end, run.size));
        else
            memcpy(*end, job->bytes.data + code->piece.offset + done, run.size);
        if (!apart)
            TRY(VECTOR_PUSH(main_runs, run));
        *end += run.size;
        done += run.size;
    }
    return NULL;
}

static struct error *encode_cubins(const struct job_encoder *encoder, struct job *job)
{
    struct job_frame *rest = &job->frames[FRAME_MAIN], *code = &job->frames[FRAME_CODE];
    SCOPED(vector_release) row_run_list runs = {0};
    TRY(buffer_renew(&job->spare, rest->size + code->size));
    uint8_t *const start = job->spare.data, *ends[JOB_FRAME_COUNT] = {start, start + rest->size};
    VECTOR_EACH (piece, &job->code)
        if (code_piece_is_stored(piece))
            TRY(gather_piece(encoder->dump, job, piece, ends, &runs));
    const struct codec_input tables = {
        job->split ? CODEC_TABLES : CODEC_PLAIN, {start, rest->size}, runs.items, runs.count};
    const struct codec_input instructions = {
        CODEC_CODE, {start + rest->size, code->size}, .best = encoder->best};
    return encode_frame(encoder, tables, rest) ?: encode_frame(encoder, instructions, code);
}

struct error *encode_frames(const struct job_encoder *encoder, struct job *job)
{
    static const enum codec codecs[] = {
        [TASK_ROWS] = CODEC_ROWS,
        [TASK_MEMORY] = CODEC_NUMBERS,
        [TASK_HEADERS] = CODEC_HEADERS,
        [TASK_NAMES] = CODEC_NAMES,
    };
    if (!job_frame_count(job))
        return NULL;
    if (job->task == TASK_CODE)
        return encode_cubins(encoder, job);
    struct job_frame *frame = &job->frames[FRAME_MAIN];
    struct codec_input input = {codecs[job->task], buffer_bytes(&job->bytes), job->runs.items,
                                job->runs.count};
    if (frame->size < job->bytes.size) {
        TRY(buffer_resize(&job->spare, frame->size));
        uint8_t *to = job->spare.data;
        VECTOR_EACH (piece, &frame->kept)
            to = mempcpy(to, job->bytes.data + piece->offset, piece->size);
        input.bytes = buffer_bytes(&job->spare);
    }
    return encode_frame(encoder, input, frame);
}
