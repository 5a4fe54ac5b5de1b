#include "pack/archive/save.h"

#include "pack/archive/archive.h"
#include "pack/archive/buffers_copy.h"
#include "pack/archive/destination.h"
#include "pack/archive/only_copy.h"
#include "pack/archive/original.h"
#include "pack/archive/relabel.h"
#include "pack/format/reader.h"
#include "pack/write/stream_packer.h"

static struct error *write_output(struct destination *destination, struct pack_warnings *warnings)
{
    const struct input *input = destination->input;
    const struct pack_options *options = &destination->request.options;
    TRY(destination_create(destination));
    if (input->source)
        return pack_source(input->source, &destination->output, options, warnings);
    SCOPED(stream_packer_release)
    struct stream_packer packer = {.feed.input = &(struct rewindable){input->stream}};
    return stream_packer_run(&packer, &destination->output, options, warnings);
}

/* As with cp, -f does not overwrite an earlier operand's output, which --rm made the only copy. */
static struct error *claim_member(const struct destination *destination, bool is_there)
{
    struct map *added = destination->request.added;
    const struct hash128 key = hash128(destination->member, strlen(destination->member));
    if (!is_there && map_has(added, key))
        return error_new(ERROR_USAGE, "%s already exists, for an earlier operand; use --name",
                         destination->path);
    return map_put(added, key, 0);
}

/* The member has the input's bytes. It keeps its labels, and gets those that the input brings. */
static struct error *update_labels(const struct destination *destination)
{
    const struct pack_output *output = &destination->output;
    return relabel_member(output->store, destination->path, &output->labels,
                          &destination->request.labels);
}

static struct error *add_to_archive(struct destination *destination, struct pack_warnings *warnings)
{
    const struct save_request *request = &destination->request;
    const char *operand = destination->operand, *path = destination->path;
    struct source *source = destination->input->source;
    bool busy = false, there = false;
    TRY(destination_open_archive(destination));
    destination_try_lock(destination, &busy);
    if (busy)
        TRY(destination_wait_for_lock(destination));
    TRY(original_is_archived(operand, source, path, &request->options.work, &there));
    if (request->replace && request->added)
        TRY(claim_member(destination, there));
    if (there)
        return update_labels(destination);
    OWNED(error_free) struct error *error = write_output(destination, warnings);
    if (!error_is(error, ERROR_EXISTS))
        return TAKE(error);
    /* Another process may have added the same dump meanwhile. */
    TRY(original_is_archived(operand, source, path, &request->options.work, &there));
    if (there)
        return update_labels(destination);
    return error_new(ERROR_EXISTS,
                     "%s already exists, with other or damaged content; use --name, or -f to "
                     "replace it",
                     path);
}

struct error *save_check_input(const struct input *input)
{
    return input->source && pack_directory(input->source) ? NULL : input_check_is_dump(input);
}

struct error *save_input(const char *operand, struct input *input,
                         const struct save_request *request, struct pack_warnings *warnings)
{
    SCOPED(destination_release) struct destination destination = {operand, input, *request};
    TRY(destination_choose(&destination) ?: destination_label(&destination));
    if (request->remove)
        TRY(original_check_removable(operand, destination.path));
    TRY(request->archive ? add_to_archive(&destination, warnings)
                         : write_output(&destination, warnings));
    TRY(buffers_copy(source_home(input->source, operand), destination.path, request));
    input_release(input);
    return request->remove ? original_remove(operand, destination.path, &request->options.work)
                           : NULL;
}

struct error *save_opened(const char *operand, struct input *input,
                          const struct save_request *request, struct pack_warnings *warnings)
{
    if (!only_copy_has_bytes(input))
        TRY(save_check_input(input));
    return input->only_copy ? only_copy_save(operand, input, request, warnings)
                            : save_input(operand, input, request, warnings);
}

struct error *save_dump(const char *operand, const struct save_request *request,
                        struct pack_warnings *warnings)
{
    SCOPED(input_release) struct input input = {0};
    return only_copy_open(operand, &input) ?: save_opened(operand, &input, request, warnings);
}
