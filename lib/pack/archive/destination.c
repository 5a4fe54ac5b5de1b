#include "pack/archive/destination.h"

#include "pack/archive/archive.h"
#include "pack/archive/crashed_process.h"
#include "pack/archive/id.h"
#include "pack/archive/lock.h"
#include "pack/archive/original.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

void destination_release(struct destination *destination)
{
    outfile_close(destination->output.file);
    store_close(destination->output.store);
    labels_release(&destination->output.labels);
    error_free(destination->bad_name);
    free(destination->member);
    free(destination->path);
}

struct error *destination_stream_name(pid_t crashed, char **name)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return string_format(name, "%s.%ld.%lld", path_base(host), (long)(crashed ?: getpid()),
                         (long long)time(NULL));
}

static struct error *label_stream(pid_t crashed, label_list *labels)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    TRY(labels_set(labels, "host", host));
    return crashed ? crashed_process_describe(crashed, labels) : NULL;
}

struct error *destination_label(struct destination *destination)
{
    const struct input *input = destination->input;
    label_list *labels = &destination->output.labels;
    if (input->source)
        TRY(labels_merge(labels, &input->source->labels));
    else if (input->only_copy)
        TRY(label_stream(destination->request.crashed, labels));
    VECTOR_EACH (assignment, &destination->request.labels)
        TRY(labels_assign(labels, *assignment));
    return NULL;
}

/* A folder is named without its last slash. */
static struct error *name_after(const char *operand, char **name)
{
    size_t length = strlen(operand);
    while (length > 1 && operand[length - 1] == '/')
        length--;
    return string_format(name, "%.*s", (int)length, operand);
}

/* A `wanted` name that ends in a slash is a folder for the `usual` one. */
static struct error *name_member(struct destination *destination, const char *wanted,
                                 const char *usual)
{
    OWNED(free) char *name = NULL;
    TRY(string_format(&name, "%s%s", wanted ?: "", archive_name_is_folder(wanted) ? usual : ""));
    TRY(archive_check_name(name));
    TRY(string_format(&destination->member, "%s%s", name,
                      text_ends_with(name, REFERENCE_SUFFIX) ? "" : REFERENCE_SUFFIX));
    return path_join(&destination->path, destination->request.archive, destination->member, "");
}

/* A stream whose name cannot be used gets the default one. */
static struct error *rename_stream(struct destination *destination, struct error *error)
{
    if (!error || error->kind == ERROR_MEMORY || !destination->input->only_copy)
        return error;
    error_free(destination->bad_name);
    destination->bad_name = error;
    free(TAKE(destination->member));
    free(TAKE(destination->path));
    OWNED(free) char *name = NULL;
    TRY(destination_stream_name(destination->request.crashed, &name));
    return name_member(destination, NULL, name);
}

static bool is_folder(const char *output)
{
    struct stat status;
    return outfile_descriptor(output) < 0 && stat(output, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *destination_choose(struct destination *destination)
{
    const struct save_request *request = &destination->request;
    const bool only_copy = destination->input->only_copy;
    OWNED(free) char *name = NULL;
    TRY(only_copy ? destination_stream_name(request->crashed, &name)
                  : name_after(destination->operand, &name));
    if (request->archive)
        return rename_stream(destination, name_member(destination, request->name, path_base(name)));
    if (!request->output)
        return string_format(&destination->path, "%s" PACK_SUFFIX, name);
    if (only_copy && text_ends_with(request->output, "/"))
        TRY(permissions_create_folder(destination->input->permissions, request->output));
    else if (only_copy && is_folder(request->output))
        destination->bad_name = error_new(ERROR_USAGE, "%s is a folder", request->output);
    else
        return string_copy(&destination->path, request->output);
    return path_join(&destination->path, request->output, name, PACK_SUFFIX);
}

struct error *destination_open_archive(struct destination *destination)
{
    const struct save_request *request = &destination->request;
    return archive_open_or_create(request->archive, destination->input->permissions, request->warn,
                                  &destination->output.store);
}

void destination_try_lock(struct destination *destination, bool *busy)
{
    const struct save_request *request = &destination->request;
    OWNED(error_free) struct error *error = lock_try(destination->output.store, LOCK_ADDING, busy);
    destination->output.locked = !error && !*busy;
    if (error)
        request->warn(request->archive, "warning: %s; the new dump shares no data", error->message);
    if (*busy)
        request->warn(request->archive, LOCK_WAIT_MESSAGE);
}

struct error *destination_wait_for_lock(struct destination *destination)
{
    TRY(lock_wait(destination->output.store, LOCK_ADDING));
    destination->output.locked = true;
    return NULL;
}

static struct error *create_member(struct destination *destination, unsigned flags)
{
    struct pack_output *output = &destination->output;
    struct stat old;
    const bool replaces = flags & OUTFILE_REPLACE && lstat(destination->path, &old) == 0;
    output->replaced_size = replaces ? (uint64_t)old.st_size : 0;
    struct error *error =
        archive_create_member(output->store, destination->member, flags, &output->file);
    if (!error)
        return NULL;
    TRY(rename_stream(destination, error));
    return archive_create_member(output->store, destination->member, OUTFILE_RENUMBER,
                                 &output->file);
}

struct error *destination_create(struct destination *destination)
{
    const struct save_request *request = &destination->request;
    const bool only_copy = destination->input->only_copy;
    /* The user did not choose a stream's default name, so -f does not apply to it. */
    const char *wanted = request->output ?: request->name;
    const bool unnamed = destination->bad_name || (only_copy && archive_name_is_folder(wanted));
    unsigned flags = request->replace && !unnamed ? OUTFILE_REPLACE
                     : only_copy                  ? OUTFILE_RENUMBER
                                                  : 0;
    outfile_close(TAKE(destination->output.file));
    if (destination->output.store)
        return create_member(destination, flags);
    if (only_copy || request->remove || path_is_same_file(destination->operand, destination->path))
        flags |= OUTFILE_SYNC;
    TRY(outfile_create(destination->path, destination->input->permissions, flags,
                       &destination->output.file));
    /* If a default name is taken, the number goes before the suffix, so *.cudpack still matches. */
    if (!request->output || strcmp(request->output, destination->path) != 0)
        destination->output.file->kept_suffix = PACK_SUFFIX;
    return NULL;
}

/* Puts `name` in place of the path's last component. */
static struct error *replace_base(const char *path, const char *name, char **replaced)
{
    return string_format(replaced, "%.*s%s", (int)(path_base(path) - path), path, name);
}

/* Whether the member with the wanted name already has the bytes and labels saved at `path`. */
static struct error *is_repetition(const struct destination *destination, const char *path,
                                   bool *again)
{
    SCOPED(labels_release) label_list own = {0};
    SCOPED(directory_release) struct directory older = {0};
    /* Every stream gets a host, also one that is sent again by hand. */
    TRY(labels_merge(&own, &destination->output.labels) ?: labels_set(&own, "host", ""));
    TRY(archive_read_member(destination->path, &older));
    if (!labels_include(&older.labels, &own))
        return NULL;
    return original_is_archived(path, NULL, destination->path, &destination->request.options.work,
                                again);
}

/* The name was taken, so the file got a number. If it only repeats that member, delete it. */
static struct error *note_renumbering(struct destination *destination, bool *renamed)
{
    const char *name = destination->output.file->name;
    OWNED(free) char *path = NULL, *member = NULL;
    TRY(replace_base(destination->path, name, &path));
    bool again = false;
    if (destination->member) {
        TRY(replace_base(destination->member, name, &member));
        error_free(is_repetition(destination, path, &again));
    }
    *renamed = !again || unlink(path) < 0;
    if (*renamed) {
        free(destination->path);
        free(destination->member);
        destination->path = TAKE(path);
        destination->member = TAKE(member);
    }
    return NULL;
}

struct error *destination_finish(struct destination *destination)
{
    const struct outfile *file = destination->output.file;
    const struct error *bad_name = destination->bad_name;
    bool renamed = false;
    if (!file->direct && strcmp(file->name, path_base(destination->path)) != 0)
        TRY(note_renumbering(destination, &renamed));
    if (bad_name || renamed)
        destination->request.warn(destination->operand, "warning: %s; kept as %s",
                                  bad_name ? bad_name->message : "the name was taken",
                                  destination->path);
    return NULL;
}
