#include "pack/archive/wrapped.h"

#include "base/limits.h"
#include "pack/format/container.h"
#include "source/bundle.h"

static struct error *search_stream(struct stream **stream, unsigned depth, bool *found);

static struct error *search_members(struct bundle *bundle, unsigned depth, bool *found)
{
    struct bundle_member next;
    bundle_stop_recording(bundle);
    while (!*found) {
        OWNED(stream_close) struct stream *member = NULL;
        TRY(bundle_next(bundle, &next));
        if (!next.name)
            break;
        if (next.kind == MEMBER_FILE)
            TRY(bundle_read_member(bundle, &member) ?: search_stream(&member, depth, found));
    }
    return NULL;
}

/* Reads only as far as it must. Unlike input_open, it copies only a zip file to scratch space. */
static struct error *search_stream(struct stream **stream, unsigned depth, bool *found)
{
    *found = container_starts_as(stream_head(*stream), ROLE_REFERENCE);
    if (*found || depth > LIMIT_BUNDLE_DEPTH)
        return NULL;
    OWNED(bundle_close) struct bundle *bundle = NULL;
    TRY(bundle_open_stream(stream, &bundle));
    if (!bundle)
        return NULL;
    if (bundle_has_files(bundle))
        return search_members(bundle, depth + 1, found);
    return bundle_decompress(&bundle, stream) ?: search_stream(stream, depth + 1, found);
}

bool wrapped_may_hold_reference(int folder, const char *name)
{
    SCOPED(fd_close) int fd = -1;
    OWNED(stream_close) struct stream *stream = NULL;
    uint64_t size;
    bool found = false;
    OWNED(error_free)
    struct error *error = file_open_beneath(folder, name, &fd, &size) ?: stream_open(&fd, &stream);
    if (!error)
        error = search_stream(&stream, 0, &found);
    return found || error_is(error, ERROR_SYSTEM) || error_is(error, ERROR_MEMORY);
}
