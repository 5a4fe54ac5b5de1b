#include "pack/archive/buffers_copy.h"

#include "base/folder.h"
#include "buffers/file.h"
#include "buffers/fit.h"
#include "pack/archive/archive.h"
#include "source/beside.h"
#include "source/other_file.h"
#include "state/open.h"

#include <fcntl.h>
#include <unistd.h>

/*
 * A buffers file in three parts: the text up to and including the first opening brace, the tie that
 * identifies its dump, and the rest.
 */
struct parts {
    struct source *file;
    struct buffer start, tie;
    struct extent rest;
};

static void parts_release(struct parts *parts)
{
    source_close(parts->file);
    buffer_release(&parts->start);
    buffer_release(&parts->tie);
}

/* Splits the file. A tie is recognised only as the first key, which is where we write it. */
static struct error *parts_read(const char *path, struct parts *parts)
{
    SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_system("cannot open %s", path);
    const struct extent whole = {0, (uint64_t)status.st_size};
    char head[KIB(1)] = "";
    TRY(source_from_file(&fd, whole.size, permissions_of(&status), &parts->file));
    TRY(error_at(source_read(parts->file, 0, head, min_u64(whole.size, sizeof head - 1)), "%s",
                 path));
    const char *brace = strchr(head, '{'), *tie = brace ? brace + 1 : head;
    const char *end = text_after(tie, "\"" TIE_KEY "\":") ? strstr(tie, "},") : NULL;
    buffer_append(&parts->start, head, (size_t)(tie - head));
    buffer_append(&parts->tie, tie, end ? (size_t)(end + 2 - tie) : 0);
    parts->rest = extent_from(whole, parts->start.size + parts->tie.size);
    return buffer_check(&parts->start) ?: buffer_check(&parts->tie);
}

static struct error *parts_write(const struct parts *parts, struct outfile *out)
{
    TRY(outfile_write(out, parts->start.data, parts->start.size));
    TRY(outfile_write(out, parts->tie.data, parts->tie.size));
    uint8_t chunk[KIB(64)];
    for (uint64_t done = 0; done < parts->rest.size; done += sizeof chunk) {
        const size_t size = min_u64(sizeof chunk, parts->rest.size - done);
        TRY(source_read(parts->file, parts->rest.offset + done, chunk, size));
        TRY(outfile_write(out, chunk, size));
    }
    return outfile_commit(out);
}

/* Whether both list the same buffers, whatever their ties. */
static struct error *parts_compare(const struct parts *a, const struct parts *b, bool *equal)
{
    struct hash128 hashes[2] = {0};
    TRY(source_hash(a->file, a->rest, &hashes[0]) ?: source_hash(b->file, b->rest, &hashes[1]));
    *equal = hash128_equal(hashes[0], hashes[1]);
    return NULL;
}

static bool ties_are_equal(const struct parts *a, const struct parts *b)
{
    return a->tie.size == b->tie.size &&
           (!a->tie.size || memcmp(a->tie.data, b->tie.data, a->tie.size) == 0);
}

/* X.cudpack and X.cudref get X.buffers.jsonl, which also serves X once it is unpacked. */
static struct error *name_beside(const char *copy, char **path)
{
    const bool packed = text_ends_with(copy, PACK_SUFFIX) || text_ends_with(copy, REFERENCE_SUFFIX);
    const size_t stem = packed ? (size_t)(strrchr(copy, '.') - copy) : strlen(copy);
    return string_format(path, "%.*s" BUFFERS_SUFFIX, (int)stem, copy);
}

/*
 * Writes the buffers file beside `copy`. An existing file that has the same buffers and no tie is
 * replaced even without -f, because nothing is lost.
 */
static struct error *place_beside(const struct parts *parts, const char *copy, mode_t mode,
                                  const struct save_request *request)
{
    OWNED(free) char *path = NULL;
    SCOPED(parts_release) struct parts old = {0};
    bool equal = false;
    TRY(name_beside(copy, &path));
    if (access(path, F_OK) == 0)
        TRY(parts_read(path, &old) ?: parts_compare(parts, &old, &equal));
    if (equal && ties_are_equal(parts, &old))
        return NULL;
    struct permissions permissions = parts->file->permissions;
    permissions.mode &= mode;
    const bool replace = request->replace || (equal && !old.tie.size);
    OWNED(outfile_close) struct outfile *out = NULL;
    TRY(outfile_create(path, permissions, OUTFILE_SYNC | (replace ? OUTFILE_REPLACE : 0), &out));
    return parts_write(parts, out);
}

/* Reads `file` as the dump at `copy` would, and gives the tie that the file should get, if any. */
static struct error *find_tie(const char *file, enum buffers_source found, const char *copy,
                              const struct save_request *request, struct buffer *text)
{
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    SCOPED(buffer_list_release) struct buffer_list list = {0};
    struct buffers_tie tie = {0};
    bool confirmed = false;
    TRY(source_open(copy, &source) ?: dump_open(source, request->options.layout, &dump));
    TRY(buffer_list_read(file, &list) ?: tie_of_dump(dump, &tie));
    TRY(buffer_list_check_fit(&list, dump, found, &confirmed));
    tie.assumed = !confirmed;
    if (list.buffers.count && !list.has_tie && !tie_is_empty(&tie))
        tie_emit(text, &tie);
    return buffer_check(text);
}

/* A file that cannot be tied is copied as it is, unless it only looked like this dump's. */
static struct error *copy_tied(const char *file, enum buffers_source found, const char *copy,
                               mode_t mode, const struct save_request *request)
{
    SCOPED(parts_release) struct parts parts = {0};
    TRY(parts_read(file, &parts));
    OWNED(error_free) struct error *doubt = find_tie(file, found, copy, request, &parts.tie);
    if (error_is(doubt, ERROR_MEMORY))
        return TAKE(doubt);
    if (error_is(doubt, ERROR_FOREIGN) && found == BUFFERS_BORROWED) {
        request->warn(copy, "warning: saved without a buffers file: %s", doubt->message);
        return NULL;
    }
    return place_beside(&parts, copy, mode, request);
}

/* Standard output and devices have no folder to put a buffers file in. */
static bool is_regular_file(const char *copy, struct stat *status)
{
    return outfile_descriptor(copy) < 0 && stat(copy, status) == 0 && S_ISREG(status->st_mode);
}

struct error *buffers_copy(const char *home, const char *copy, const struct save_request *request)
{
    struct stat status;
    if (!is_regular_file(copy, &status))
        return NULL;
    OWNED(free) char *original = NULL, *found = NULL;
    TRY(buffers_file_beside(home ?: "-", &original) ?: buffers_file_beside(copy, &found));
    const bool copy_has_one = found && buffers_file_is_named_after(found, copy);
    if (!original && copy_has_one)
        request->warn(copy, "warning: it came without a buffers file, but %s has its name", found);
    if (!original || (copy_has_one && path_is_same_file(original, found)))
        return NULL;
    const enum buffers_source source =
        buffers_file_is_named_after(original, home) ? BUFFERS_BESIDE : BUFFERS_BORROWED;
    return error_at(copy_tied(original, source, copy, status.st_mode, request),
                    "saved as %s, but without its buffers file", copy);
}

struct error *buffers_adopt(const char *file, const char *copy, const struct save_request *request)
{
    struct stat status;
    if (!is_regular_file(copy, &status))
        return NULL;
    return error_at(copy_tied(file, BUFFERS_FROM_PROCESS, copy, status.st_mode, request),
                    "saved as %s, but without its buffers file", copy);
}

struct user_search {
    const char *buffers; /* the file's path */
    bool found;
};

/* Several dumps may go by one file, as job.0 and job.1 do by job.buffers.jsonl. */
static struct error *note_user(void *context, const char *name)
{
    struct user_search *search = context;
    const char *own_name = path_base(search->buffers);
    if (strncmp(name, own_name, strlen(own_name) - strlen(BUFFERS_SUFFIX)) != 0 ||
        is_named_like_a_companion(name))
        return NULL;
    OWNED(free) char *path = NULL, *used = NULL;
    TRY(string_format(&path, "%.*s%s", (int)(own_name - search->buffers), search->buffers, name));
    TRY(buffers_file_beside(path, &used));
    search->found |= used && strcmp(used, search->buffers) == 0;
    return NULL;
}

/* Whether the dump at `copy` has a file of its own with the buffers of `original`. */
static struct error *has_own_copy(const char *copy, const char *original, bool *has)
{
    OWNED(free) char *found = NULL;
    SCOPED(parts_release) struct parts ours = {0}, theirs = {0};
    TRY(buffers_file_beside(copy, &found));
    if (!found || !buffers_file_is_named_after(found, copy) || path_is_same_file(found, original))
        return NULL;
    return parts_read(found, &ours) ?: parts_read(original, &theirs) ?: parts_compare(&ours, &theirs, has);
}

struct error *buffers_remove_original(const char *operand, const char *copy)
{
    OWNED(free) char *original = NULL;
    TRY(buffers_file_beside(operand, &original));
    if (!original)
        return NULL;
    SCOPED(fd_close) int folder = -1;
    struct user_search search = {original};
    bool copied = false;
    TRY(folder_open_parent(original, &folder) ?: folder_list(folder, note_user, &search));
    TRY(has_own_copy(copy, original, &copied));
    if (copied && !search.found && unlink(original) < 0)
        return error_system("cannot remove %s", original);
    return NULL;
}
