#include "source/split_folder.h"

#include "base/alloc.h"
#include "base/jsonfile.h"
#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define STRETCHES_PER_GROUP 64

/* How far the list of sections has been followed. */
struct mark {
    uint64_t covered; /* the dump's bytes up to here are accounted for */
    uint64_t rest;    /* this many of them came from SPLIT_REST */
    uint64_t list_offset, line;
};

/* A stretch of the dump that one file holds. */
struct stored_stretch {
    uint64_t offset, size;
    char *path; /* NULL for SPLIT_REST */
    uint64_t rest_offset;
    size_t swap;
};

/*
 * Millions of paths would not fit in memory. We keep only a mark for each group of lines in the
 * list of sections, and read a group again when it is needed.
 */
struct split_source {
    struct source base;
    int folder, rest;
    FILE *list;
    char *line;
    VECTOR(struct mark) groups;
    pthread_mutex_t lock;
    VECTOR(struct stored_stretch) stretches; /* of one group */
};

static void forget_stretches(struct split_source *split)
{
    VECTOR_EACH (stretch, &split->stretches)
        free(stretch->path);
    split->stretches.count = 0;
}

static struct error *add_rest(struct split_source *split, struct mark *mark, uint64_t end)
{
    const uint64_t size = end - mark->covered;
    if (size)
        TRY(VECTOR_PUSH(&split->stretches,
                        (struct stored_stretch){mark->covered, size, .rest_offset = mark->rest}));
    mark->covered = end;
    mark->rest += size;
    return NULL;
}

static struct error *add_section(struct split_source *split, struct mark *mark, const json_t *line)
{
    if (json_is_null(json_object_get(line, "path")))
        return NULL;
    const char *path = json_member_string(line, "path");
    uint64_t offset, size, swap = 0;
    if (!path || !json_member_uint(line, "offset", split->base.size, &offset) ||
        !json_member_uint(line, "size", split->base.size - offset, &size) ||
        (!json_is_null(json_object_get(line, "swap")) &&
         (!json_member_uint(line, "swap", 8, &swap) || (swap != 2 && swap != 4 && swap != 8))))
        return error_new(ERROR_STORAGE, "path, offset, size or swap is missing or out of range");
    if (!path_stays_inside(path))
        return error_new(ERROR_STORAGE, "the path '%s' could lead outside the folder", path);
    if (offset < mark->covered || !size)
        return NULL;
    TRY(add_rest(split, mark, offset));
    TRY(VECTOR_PUSH(&split->stretches, (struct stored_stretch){offset, size, .swap = swap}));
    mark->covered = offset + size;
    return string_copy(&split->stretches.items[split->stretches.count - 1].path, path);
}

static struct error *follow_line(struct split_source *split, struct mark *mark)
{
    if (!fgets(split->line, (int)LIMIT_JSON_LINE, split->list))
        return ferror(split->list) ? error_system("cannot read")
                                   : add_rest(split, mark, split->base.size);
    if (!split->line[strspn(split->line, " \t\r\n")])
        return NULL;
    OWNED(json_decref) json_t *line = NULL;
    TRY(json_parse((struct bytes){(const uint8_t *)split->line, strlen(split->line)}, &line));
    return add_section(split, mark, line);
}

/* Reads the group that starts at `mark`, and moves the mark to the next. */
static struct error *load_group(struct split_source *split, struct mark *mark)
{
    forget_stretches(split);
    if (fseeko(split->list, (off_t)mark->list_offset, SEEK_SET) < 0)
        return error_system("cannot read " SPLIT_SECTIONS);
    while (split->stretches.count < STRETCHES_PER_GROUP && mark->covered < split->base.size) {
        mark->line++;
        struct error *error = follow_line(split, mark);
        if (error) {
            forget_stretches(split);
            if (error->kind == ERROR_CORRUPT)
                error->kind = ERROR_STORAGE;
            return error_at(error, SPLIT_SECTIONS ": line %" PRIu64, mark->line);
        }
    }
    mark->list_offset = (uint64_t)ftello(split->list);
    return NULL;
}

static const struct stored_stretch *loaded_stretch(const struct split_source *split,
                                                   uint64_t offset)
{
    const size_t rank = VECTOR_RANK(&split->stretches, offset, offset);
    const struct stored_stretch *stretch = rank ? &split->stretches.items[rank - 1] : NULL;
    return stretch && offset - stretch->offset < stretch->size ? stretch : NULL;
}

/* Reads a byte-swapped word of which the range, or the file, covers only a part. */
static struct error *read_edge(int fd, const struct stored_stretch *stretch, uint64_t at,
                               uint8_t *data, size_t *size)
{
    uint8_t word[8];
    const size_t skipped = at % stretch->swap;
    const size_t present = min_u64(stretch->swap, stretch->size - (at - skipped));
    TRY(file_read_at(fd, at - skipped, word, present));
    bytes_swap_words(word, present, stretch->swap);
    *size = min_u64(*size, present - skipped);
    memcpy(data, word + skipped, *size);
    return NULL;
}

/* Reads at most `*size` bytes, and says how many. */
static struct error *read_stretch(const struct split_source *split,
                                  const struct stored_stretch *stretch, uint64_t at, uint8_t *data,
                                  size_t *size)
{
    *size = min_u64(*size, stretch->size - at);
    if (!stretch->path)
        return error_at(file_read_at(split->rest, stretch->rest_offset + at, data, *size),
                        SPLIT_REST);
    SCOPED(fd_close) int fd = -1;
    uint64_t file_size;
    TRY(file_open_beneath(split->folder, stretch->path, &fd, &file_size));
    if (file_size != stretch->size)
        return error_new(ERROR_STORAGE, "%s has %" PRIu64 " bytes, but its section had %" PRIu64,
                         stretch->path, file_size, stretch->size);
    if (stretch->swap && (at % stretch->swap || *size < stretch->swap))
        return read_edge(fd, stretch, at, data, size);
    *size -= stretch->swap ? *size % stretch->swap : 0;
    TRY(error_at(file_read_at(fd, at, data, *size), "%s", stretch->path));
    bytes_swap_words(data, *size, stretch->swap);
    return NULL;
}

static struct error *read_locked(struct split_source *split, uint64_t offset, uint8_t *data,
                                 size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        const uint64_t at = offset + done;
        if (!loaded_stretch(split, at)) {
            struct mark mark = split->groups.items[VECTOR_RANK(&split->groups, covered, at) - 1];
            TRY(load_group(split, &mark));
        }
        const struct stored_stretch *stretch = loaded_stretch(split, at);
        if (!stretch)
            return error_new(ERROR_STORAGE, SPLIT_SECTIONS " changed while it was being read");
        step = size - done;
        TRY(read_stretch(split, stretch, at - stretch->offset, data + done, &step));
    }
    return NULL;
}

static struct error *read_split(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    struct split_source *split = CONTAINER_OF(source, struct split_source, base);
    pthread_mutex_lock(&split->lock);
    struct error *error = read_locked(split, offset, data, size);
    pthread_mutex_unlock(&split->lock);
    return error;
}

static void destroy_split(struct source *source)
{
    struct split_source *split = CONTAINER_OF(source, struct split_source, base);
    forget_stretches(split);
    free(split->stretches.items);
    free(split->groups.items);
    free(split->line);
    if (split->list)
        fclose(split->list);
    fd_close(&split->rest);
    fd_close(&split->folder);
    free(split);
}

static struct error *read_manifest(int folder, json_t **manifest)
{
    if (faccessat(folder, SPLIT_MANIFEST, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
        return error_new(ERROR_FOREIGN, "a folder, but not a split dump: it has no " SPLIT_MANIFEST
                                        "; name the dumps in it");
    SCOPED(fd_close) int fd = -1;
    SCOPED(buffer_release) struct buffer text = {0};
    uint64_t size;
    TRY(file_open_beneath(folder, SPLIT_MANIFEST, &fd, &size));
    TRY(error_at(file_read_all(fd, &text, LIMIT_JSON_LINE)
                     ?: json_parse(buffer_bytes(&text), manifest),
                 SPLIT_MANIFEST));
    if (strcmp(json_member_string(*manifest, "format") ?: "", SPLIT_FORMAT) != 0)
        return error_new(ERROR_FOREIGN, "a folder, but its " SPLIT_MANIFEST " is not a split's");
    return NULL;
}

struct error *split_folder_recognise(int folder, bool *is_split)
{
    OWNED(json_decref) json_t *manifest = NULL;
    OWNED(error_free) struct error *error = read_manifest(folder, &manifest);
    *is_split = !error;
    return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
}

static struct error *read_labels(json_t *object, label_list *labels)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value)
        TRY(error_at(labels_set(labels, key, json_string_value(value) ?: ""), SPLIT_MANIFEST));
    return NULL;
}

static struct error *apply_manifest(struct split_source *split)
{
    OWNED(json_decref) json_t *manifest = NULL;
    TRY(read_manifest(split->folder, &manifest));
    uint64_t version;
    if (!json_member_uint(manifest, "version", SPLIT_VERSION, &version) || !version)
        return error_new(ERROR_UNSUPPORTED, "this version of split folder needs a newer cudcore");
    if (json_is_array(json_object_get(manifest, "only")))
        return error_new(ERROR_FOREIGN, "split with --only, so it is not a whole dump");
    uint8_t digest[16];
    if (!json_member_uint(manifest, "size", LIMIT_DUMP_SIZE, &split->base.size) ||
        !bytes_from_hex(digest, sizeof digest, json_member_string(manifest, "xxh128") ?: ""))
        return error_new(ERROR_STORAGE, SPLIT_MANIFEST " lacks a valid size or xxh128");
    split->base.has_digest = true;
    split->base.digest = (struct hash128){__builtin_bswap64(load_u64(digest + 8)),
                                          __builtin_bswap64(load_u64(digest))};
    return read_labels(json_object_get(manifest, "labels"), &split->base.labels);
}

static struct error *index_sections(struct split_source *split)
{
    SCOPED(fd_close) int fd = -1;
    uint64_t list_size, rest_size;
    TRY(file_open_beneath(split->folder, SPLIT_REST, &split->rest, &rest_size));
    TRY(file_open_beneath(split->folder, SPLIT_SECTIONS, &fd, &list_size));
    split->list = fdopen(fd, "r");
    if (!split->list)
        return error_no_memory();
    fd_take(&fd);
    TRY(ALLOC(&split->line, LIMIT_JSON_LINE));
    struct mark mark = {0};
    while (mark.covered < split->base.size)
        TRY(VECTOR_PUSH(&split->groups, mark) ?: load_group(split, &mark));
    if (mark.rest != rest_size)
        return error_new(ERROR_STORAGE,
                         SPLIT_SECTIONS " and " SPLIT_REST " do not add up to the dump's size");
    return NULL;
}

struct error *split_folder_open(int folder, struct permissions permissions, struct source **source)
{
    static const struct source_class class = {read_split, destroy_split};
    struct split_source *split;
    TRY(ALLOC(&split, 1));
    *split = (struct split_source){
        .base = {&class, "split", .permissions = permissions},
        .folder = fcntl(folder, F_DUPFD_CLOEXEC, 0),
        .rest = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    OWNED(source_close) struct source *opened = &split->base;
    TRY(apply_manifest(split) ?: index_sections(split));
    /* Some tools make a folder readable by all, so take the permissions from its files too. */
    struct stat rest;
    if (fstat(split->rest, &rest) == 0)
        opened->permissions.mode &= rest.st_mode;
    *source = TAKE(opened);
    return NULL;
}
