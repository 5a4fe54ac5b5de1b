#include "source/input.h"

#include "base/limits.h"
#include "source/elf.h"
#include "source/members.h"
#include "source/split_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const struct container_form *container;

void input_register(const struct container_form *form)
{
    container = form;
}

void input_release(struct input *input)
{
    source_close(TAKE(input->source));
    stream_close(TAKE(input->stream));
    bundle_close(TAKE(input->bundle));
    error_free(TAKE(input->refusal));
    scratch_tree_remove(TAKE(input->companions));
}

bool input_is_container(struct bytes head)
{
    return container && container->recognise(head);
}

static struct error *open_container(struct input *input, const char *path)
{
    OWNED(source_close) struct source *file = TAKE(input->source);
    return container->open(&file, strcmp(path, "-") == 0 ? NULL : path, &input->source);
}

/* Turns the input's stream into a source. */
static struct error *spool(struct input *input)
{
    SCOPED(fd_close) int fd = -1;
    SCOPED(buffer_release) struct buffer chunk = {0};
    TRY(file_open_scratch(&fd) ?: buffer_resize(&chunk, MIB(1)));
    uint64_t size = 0;
    for (size_t got = chunk.size; got == chunk.size; size += got) {
        got = stream_read(input->stream, chunk.data, chunk.size);
        TRY(error_at(file_write_sparse(fd, size, chunk.data, got), "scratch file (set TMPDIR)"));
    }
    OWNED(error_free) struct error *flaw = stream_take_flaw(input->stream);
    if (flaw && flaw->kind != ERROR_TRUNCATED)
        return TAKE(flaw);
    TRY(file_set_size(fd, size) ?: source_from_file(&fd, size, input->permissions, &input->source));
    input->source->form = stream_form(input->stream);
    input->source->cut = TAKE(flaw);
    stream_close(TAKE(input->stream));
    return NULL;
}

/* Dumps and packs, the usual input, never pass through libarchive. */
static bool may_be_bundle(struct bytes head)
{
    return bundle_is_possible(head) && !input_is_container(head);
}

static void look_for_bundle(struct input *input)
{
    if (may_be_bundle(stream_head(input->stream)))
        input->refusal = bundle_open_stream(&input->stream, &input->bundle);
}

/* Leaves a tar or zip file as it is, undoes other compression, and opens a pack. */
static struct error *unwrap(struct input *input, const char *path)
{
    for (unsigned depth = 0; input->bundle && !bundle_has_files(input->bundle); depth++) {
        TRY(bundle_decompress(&input->bundle, &input->stream));
        if (depth < LIMIT_BUNDLE_DEPTH)
            look_for_bundle(input);
        else
            input->refusal = error_new(ERROR_LIMIT, "it is compressed too many times over");
    }
    if (input->stream && input_is_container(stream_head(input->stream)))
        return spool(input) ?: open_container(input, path);
    return NULL;
}

static struct error *examine_stream(struct input *input, const char *path)
{
    look_for_bundle(input);
    return unwrap(input, path);
}

static struct error *open_stream(int *fd, const char *path, struct input *input)
{
    if (isatty(*fd))
        return error_new(ERROR_USAGE, "this is a terminal; name a dump, or pipe one in");
    return stream_open(fd, &input->stream) ?: examine_stream(input, path);
}

static struct error *open_file(int *fd, uint64_t size, const char *path, struct input *input)
{
    uint8_t start[ELF_HEADER_SIZE];
    const struct bytes head = {start, min_u64(size, sizeof start)};
    TRY(file_read_at(*fd, 0, start, head.size));
    if (stream_is_compressed(head) || (may_be_bundle(head) && input->only_copy))
        return open_stream(fd, path, input);
    if (may_be_bundle(head))
        TRY(bundle_open_file(*fd, head, &input->bundle));
    if (input->bundle)
        return unwrap(input, path);
    TRY(source_from_file(fd, size, input->permissions, &input->source));
    return input_is_container(head) ? open_container(input, path) : NULL;
}

struct error *input_open_member(const struct input *outer, const char *path, struct input *member)
{
    member->permissions = outer->permissions;
    return bundle_read_member(outer->bundle, &member->stream) ?: examine_stream(member, path);
}

static struct error *open_path(const char *path, struct input *input)
{
    const bool standard = strcmp(path, "-") == 0;
    SCOPED(fd_close) int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system("cannot open");
    const bool file = S_ISREG(status.st_mode), folder = S_ISDIR(status.st_mode);
    input->permissions = permissions_of(&status);
    input->only_copy = standard || (!file && !folder);
    if (!file && !folder)
        input->permissions.mode &= 0600; /* a socket's or device's mode says nothing of its data */
    if (folder)
        TRY(split_folder_open(fd, input->permissions, &input->source));
    else if (file && lseek(fd, 0, SEEK_CUR) == 0)
        TRY(open_file(&fd, (uint64_t)status.st_size, path, input));
    else
        TRY(open_stream(&fd, path, input));
    if (input->source && input->source->size > LIMIT_DUMP_SIZE)
        return error_new(ERROR_LIMIT, "larger than the limit of %" PRIu64 " bytes",
                         LIMIT_DUMP_SIZE);
    return NULL;
}

/* Cuts `path` down to the regular file through which it leads, as "ci.zip/b" does. */
static bool cut_to_file(char *path)
{
    struct stat status;
    while (stat(path, &status) < 0) {
        char *slash = strrchr(path, '/');
        if (errno != ENOTDIR || !slash)
            return false;
        *slash = '\0';
    }
    return S_ISREG(status.st_mode);
}

struct error *input_open_any(const char *path, struct input *input)
{
    input->bundle_path_length = strlen(path);
    OWNED(error_free) struct error *error = open_path(path, input);
    if (!error_is(error, ERROR_SYSTEM) || error->number != ENOTDIR)
        return TAKE(error);
    OWNED(free) char *file = NULL;
    TRY(string_copy(&file, path));
    if (cut_to_file(file))
        TRY(error_at(open_path(file, input), "%s", file));
    input->bundle_path_length = strlen(file);
    if (input->bundle)
        return NULL;
    input_release(input);
    return TAKE(error);
}

static struct error *require_bundle(struct input *input)
{
    if (input->bundle)
        return NULL;
    return TAKE(input->refusal) ?: error_new(ERROR_STORAGE, "it changed while it was being read");
}

struct error *input_reopen_bundle(struct input *input)
{
    error_free(TAKE(input->refusal));
    look_for_bundle(input);
    return require_bundle(input);
}

void input_close_bundle(struct input *input)
{
    if (input->bundle)
        input->stream = bundle_into_stream(TAKE(input->bundle));
}

struct error *input_rewind_bundle(struct input *input, const char *bundle_path)
{
    if (input->only_copy) {
        input_close_bundle(input);
        return input_reopen_bundle(input);
    }
    bundle_close(TAKE(input->bundle));
    return open_path(bundle_path, input) ?: require_bundle(input);
}

struct error *input_open(const char *path, struct input *input)
{
    TRY(input_open_any(path, input));
    if (!input->bundle)
        return NULL;
    input->keeps_bytes = input->only_copy;
    struct error *error = members_only_dump(input, path, &input->source);
    input->is_member = !error;
    if (!error || !input->only_copy) {
        bundle_close(TAKE(input->bundle));
        return error;
    }
    input_close_bundle(input);
    input->refusal = error;
    return NULL;
}

struct error *input_check_is_dump(const struct input *input)
{
    if (input->refusal)
        return error_new(input->refusal->kind, "%s", input->refusal->message);
    if (!input->source)
        return elf_check_is_dump(stream_head(input->stream));
    uint8_t start[ELF_HEADER_SIZE];
    const struct bytes head = {start, min_u64(input->source->size, sizeof start)};
    return source_read(input->source, 0, start, head.size) ?: elf_check_is_dump(head);
}

struct error *input_take_dump(struct input *input, struct source **source)
{
    /* A pack gives back whatever it was given; anything else must look like a dump. */
    if (!input->source || strcmp(input->source->form, "plain") == 0)
        TRY(input_check_is_dump(input));
    if (input->stream)
        TRY(spool(input));
    *source = TAKE(input->source);
    return NULL;
}

struct error *source_open(const char *path, struct source **source)
{
    SCOPED(input_release) struct input input = {0};
    return input_open(path, &input) ?: input_take_dump(&input, source);
}
