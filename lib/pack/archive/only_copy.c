#include "pack/archive/only_copy.h"

#include "pack/archive/archive.h"
#include "pack/archive/crashed_process.h"
#include "pack/archive/destination.h"
#include "pack/write/stream_packer.h"

#include <unistd.h>

/* The target twice, and two fallback folders. */
#define MOST_ATTEMPTS 4
_Static_assert(MOST_ATTEMPTS <= REWINDABLE_MOST_REWINDS, "each attempt may rewind");

/* With fewer, the open files of a store could leave none for the fallback. */
#define LEAST_DESCRIPTORS_TO_SHARE 32

struct attempt {
    struct destination destination;
    struct stream_packer packer;
    bool lock_busy;
};

struct saver {
    const char *operand;
    const struct input *input;
    struct save_request request;
    struct pack_warnings *warnings;
    struct rewindable stream;
    bool wrote_in_place; /* to a pipe or a device, which cannot start again */
    /* Those that failed but hold bytes of the stream; and last, the one that succeeded. */
    struct attempt attempts[MOST_ATTEMPTS];
    size_t count;
};

static void drop_last_attempt(struct saver *saver)
{
    struct attempt *attempt = &saver->attempts[--saver->count];
    stream_packer_release(&attempt->packer);
    destination_release(&attempt->destination);
}

static void saver_release(struct saver *saver)
{
    while (saver->count)
        drop_last_attempt(saver);
}

/* Never waits for the lock: without it, the .cudref holds all of its data itself. */
static struct error *open_archive(struct attempt *attempt)
{
    struct destination *destination = &attempt->destination;
    const struct save_request *request = &destination->request;
    TRY(destination_open_archive(destination));
    if (getdtablesize() >= LEAST_DESCRIPTORS_TO_SHARE)
        destination_try_lock(destination, &attempt->lock_busy);
    else
        request->warn(request->archive, "warning: `ulimit -n` is low; the new dump shares no data");
    return NULL;
}

static void label_if_possible(struct destination *destination)
{
    OWNED(error_free) struct error *error = destination_label(destination);
    if (error)
        destination->request.warn(destination->operand, "warning: labels are missing: %s",
                                  error->message);
}

static struct error *run_attempt(struct saver *saver, struct attempt *attempt)
{
    struct destination *destination = &attempt->destination;
    const struct pack_output *output = &destination->output;
    const struct pack_options *options = &destination->request.options;
    TRY(destination_choose(destination));
    if (destination->request.archive)
        TRY(open_archive(attempt));
    TRY(destination_create(destination));
    label_if_possible(destination);
    saver->wrote_in_place = output->file->direct;
    if (saver->input->source) {
        TRY(pack_source(saver->input->source, output, options, saver->warnings));
    } else {
        outfile_keep_copy(output->file);
        TRY(stream_packer_run(&attempt->packer, output, options, saver->warnings));
    }
    return destination_finish(destination);
}

/* Packs the stream from its start. After a failure, the next attempt can do the same. */
static struct error *attempt_to_pack(struct saver *saver, const struct save_request *request)
{
    struct attempt *attempt = &saver->attempts[saver->count++];
    *attempt = (struct attempt){.destination = {saver->operand, saver->input, *request},
                                .packer.feed = {&saver->stream, .only_copy = true}};
    struct error *error = run_attempt(saver, attempt);
    if (!error)
        return NULL;
    pack_warnings_release(saver->warnings);
    if (!rewindable_rewind(&saver->stream, stream_packer_taken(&attempt->packer)))
        drop_last_attempt(saver);
    return error;
}

static struct error *save_at_target(struct saver *saver)
{
    struct error *error = attempt_to_pack(saver, &saver->request);
    if (!error_is(error, ERROR_MEMORY))
        return error;
    struct pack_options *options = &saver->request.options;
    options->work.threads = 1;
    options->best = false;
    options->level = options->level < LEVEL_DEFAULT ? options->level : LEVEL_DEFAULT;
    return saver->wrote_in_place ? error : attempt_to_pack(saver, &saver->request);
}

/* The dump is safe already, so a failure here costs only space. */
static struct error *rewrite_sharing(struct destination *destination)
{
    OWNED(source_close) struct source *source = NULL;
    SCOPED(pack_warnings_release) struct pack_warnings repeated = {0};
    struct pack_output *output = &destination->output;
    output->replaced_size = output->file->size;
    outfile_close(TAKE(output->file));
    TRY(destination_wait_for_lock(destination) ?: source_open(destination->path, &source));
    TRY(archive_create_member(output->store, destination->member, OUTFILE_REPLACE, &output->file));
    return pack_source(source, output, &destination->request.options, &repeated);
}

static void share_once_unlocked(struct attempt *attempt)
{
    struct destination *destination = &attempt->destination;
    stream_packer_release(&attempt->packer);
    OWNED(error_free) struct error *error = rewrite_sharing(destination);
    if (error)
        destination->request.warn(destination->operand, "warning: %s; kept as %s, sharing no data",
                                  error->message, destination->path);
}

/* `*path` is where the dump is, if this succeeds. */
typedef struct error *fallback_writer(struct saver *saver, const char *folder, char **path);

static struct error *pack_into(struct saver *saver, const char *folder, char **path)
{
    OWNED(free) char *wanted = NULL;
    TRY(path_join(&wanted, folder, "", ""));
    const struct save_request request = {
        saver->request.options, wanted, .labels = saver->request.labels,
        .crashed = saver->request.crashed, .warn = saver->request.warn};
    TRY(attempt_to_pack(saver, &request));
    *path = TAKE(saver->attempts[saver->count - 1].destination.path);
    return NULL;
}

/* Needs next to no memory. It comes last, because it cannot rewind once it has read. */
static struct error *copy_into(struct saver *saver, const char *folder, char **path)
{
    if (!saver->input->stream || saver->stream.position)
        return error_new(ERROR_STORAGE, "the stream cannot be read again");
    OWNED(free) char *name = NULL, *wanted = NULL;
    OWNED(outfile_close) struct outfile *out = NULL;
    TRY(permissions_create_folder(saver->input->permissions, folder));
    TRY(destination_stream_name(saver->request.crashed, &name));
    TRY(path_join(&wanted, folder, name, ".nvcudmp"));
    TRY(outfile_create(wanted, saver->input->permissions, OUTFILE_RENUMBER | OUTFILE_SYNC, &out));
    uint8_t chunk[KIB(64)];
    for (size_t got = sizeof chunk; got == sizeof chunk;) {
        TRY(rewindable_read(&saver->stream, chunk, sizeof chunk, &got));
        TRY(outfile_write_sparse(out, chunk, got));
    }
    saver->warnings->problem = pack_check_size(stream_head(saver->input->stream), out->size);
    return outfile_commit(out) ?: path_join(path, folder, out->name, "");
}

/* `reason` is why the target was given up. */
static struct error *save_in_fallback(struct saver *saver, const char *reason)
{
    static fallback_writer *const writers[] = {pack_into, copy_into};
    const char *const folders[] = {saver->request.fallback, scratch_folder()};
    OWNED(error_free) struct error *first = NULL;
    for (size_t w = 0; w < COUNT_OF(writers); w++) {
        for (size_t f = folders[0] && *folders[0] ? 0 : 1; f < COUNT_OF(folders); f++) {
            OWNED(free) char *path = NULL;
            OWNED(error_free) struct error *error = writers[w](saver, folders[f], &path);
            if (!error) {
                saver->request.warn(saver->operand, "warning: %s; kept as %s", reason, path);
                crashed_process_finish(path, &saver->request);
                return NULL;
            }
            first = first ?: TAKE(error);
        }
    }
    return error_at(TAKE(first), "the dump is lost: %s; and the fallback failed", reason);
}

static void note_early_end(struct saver *saver)
{
    if (!saver->input->stream)
        return;
    struct error **early_end = &saver->warnings->early_end;
    *early_end = stream_take_flaw(saver->input->stream);
    if (!*early_end && saver->count && saver->attempts[saver->count - 1].packer.feed.stopped)
        *early_end = error_new(ERROR_TRUNCATED, "a signal ended the reading");
    /* The signal was answered by keeping what had arrived. */
    stop_forget();
}

struct error *only_copy_save(const char *operand, const struct input *input,
                             const struct save_request *request, struct pack_warnings *warnings)
{
    SCOPED(saver_release)
    struct saver saver = {operand, input, *request, warnings, {input->stream}};
    OWNED(error_free) struct error *error = save_at_target(&saver);
    if (error_is(error, ERROR_INTERRUPTED))
        return TAKE(error);
    if (error) {
        TRY(save_in_fallback(&saver, error->message));
    } else {
        struct attempt *attempt = &saver.attempts[saver.count - 1];
        crashed_process_finish(attempt->destination.path, request);
        if (attempt->lock_busy)
            share_once_unlocked(attempt);
    }
    note_early_end(&saver);
    return error_is(error, ERROR_USAGE) ? TAKE(error) : NULL;
}

struct error *only_copy_open(const char *operand, struct input *input)
{
    struct error *error = input_open(operand, input);
    const bool untouched =
        !input->stream && !input->source && !input->bundle && strcmp(operand, "-") == 0;
    return error_is(error, ERROR_MEMORY) && untouched ? input_open(operand, input) : error;
}

bool only_copy_has_bytes(const struct input *input)
{
    return input->only_copy && input->stream && stream_head(input->stream).size;
}

struct error *only_copy_fall_back(const char *operand, const struct input *input,
                                  const char *reason, const struct save_request *request,
                                  struct pack_warnings *warnings)
{
    SCOPED(saver_release)
    struct saver saver = {operand, input, *request, warnings, {input->stream}};
    TRY(save_in_fallback(&saver, reason));
    note_early_end(&saver);
    return NULL;
}

struct error *only_copy_rescue(const struct save_request *request, struct pack_warnings *warnings)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return NULL;
    SCOPED(input_release) struct input input = {0};
    TRY(only_copy_open("-", &input));
    if (input.stream && !only_copy_has_bytes(&input))
        return NULL;
    return only_copy_fall_back("-", &input, "the command could not be carried out", request,
                               warnings);
}
