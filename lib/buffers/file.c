#include "buffers/file.h"

#include "buffers/fit.h"
#include "buffers/line.h"
#include "source/beside.h"

#include <sys/stat.h>

#define BLOCK_SIZE KIB(256)

/* The most values to deduplicate. If all values in a file differ, a larger map gains nothing. */
#define MOST_SHARED 131072

struct reader {
    struct buffer_list *list;
    uint8_t *room; /* in the list's last block */
    size_t room_size;
    uint64_t kept;               /* bytes in all blocks */
    VECTOR(const void *) shared; /* copies that equal values share */
    struct map shared_by_hash;
};

static void reader_release(struct reader *reader)
{
    free(reader->shared.items);
    map_release(&reader->shared_by_hash);
}

/* The copy lasts as long as the list. Gives NULL if memory ran out. */
static const void *keep(struct reader *reader, const void *data, size_t size)
{
    const size_t aligned = (size / sizeof(uint64_t) + 1) * sizeof(uint64_t);
    if (aligned > reader->room_size) {
        const size_t block_size = max_u64(aligned, BLOCK_SIZE);
        struct buffer_list *list = reader->list;
        OWNED(error_free)
        struct error *error = VECTOR_RESERVE(&list->blocks, list->blocks.count + 1);
        uint8_t *block = error ? NULL : malloc(block_size);
        if (!block)
            return NULL;
        list->blocks.items[list->blocks.count++] = block;
        reader->room = block;
        reader->room_size = block_size;
        reader->kept += block_size;
    }
    const void *copy = memcpy(reader->room, data, size);
    reader->room += aligned;
    reader->room_size -= aligned;
    return copy;
}

static const void *keep_shared(struct reader *reader, const void *data, size_t size)
{
    const struct hash128 hash = hash128(data, size);
    size_t index = reader->shared.count;
    if (map_get(&reader->shared_by_hash, hash, &index))
        return reader->shared.items[index];
    const void *copy = keep(reader, data, size);
    if (!copy || index == MOST_SHARED)
        return copy;
    OWNED(error_free)
    struct error *error =
        VECTOR_PUSH(&reader->shared, copy) ?: map_put(&reader->shared_by_hash, hash, index);
    return error ? NULL : copy;
}

/* Points `pointer` at a lasting copy of its `size` bytes, unless it is NULL. */
#define KEEP(keeper, reader, pointer, size) \
    (!(pointer) || ((pointer) = keeper(reader, pointer, size)) ? NULL : error_no_memory())

#define KEEP_TEXT(keeper, reader, text) KEEP(keeper, reader, text, strlen(text) + 1)

static struct error *keep_line(struct reader *reader, struct buffer_line *line)
{
    struct buffer_details *details = &line->details;
    TRY(KEEP_TEXT(keep, reader, line->buffer.name));
    TRY(KEEP_TEXT(keep_shared, reader, details->type_name));
    TRY(KEEP_TEXT(keep_shared, reader, details->allocated_at));
    TRY(KEEP_TEXT(keep_shared, reader, details->freed_at));
    TRY(KEEP(keep_shared, reader, details->shape, details->rank * sizeof *details->shape));
    TRY(KEEP(keep_shared, reader, details->strides, details->rank * sizeof *details->strides));
    TRY(KEEP(keep_shared, reader, line->buffer.details, sizeof *details));
    return VECTOR_PUSH(&reader->list->buffers, line->buffer);
}

static struct error *add_line(void *context, json_t *value)
{
    struct reader *reader = context;
    struct buffer_line line;
    TRY(buffer_line_parse(value, &line) ?: keep_line(reader, &line));
    if (tie_is_empty(&reader->list->tie))
        TRY(tie_parse(value, &reader->list->tie));
    reader->list->has_tie |= json_object_get(value, TIE_KEY) != NULL;
    const uint64_t each = sizeof(struct gpu_buffer) + sizeof(struct gpu_buffer *);
    return reader->kept + reader->list->buffers.count * each > LIMIT_BUFFER_LIST
               ? error_new(ERROR_LIMIT, "the buffers take more than the limit of %" PRIu64 " bytes",
                           LIMIT_BUFFER_LIST)
               : NULL;
}

struct error *buffer_list_read(const char *path, struct buffer_list *list)
{
    if (text_ends_with(path, ".pickle"))
        return error_new(ERROR_FOREIGN,
                         "%s: convert a PyTorch snapshot first, with cudcore_torch.py", path);
    SCOPED(reader_release) struct reader reader = {list};
    TRY(string_copy(&list->path, path));
    return jsonfile_each_line(path, add_line, &reader) ?: buffer_list_index(list);
}

static struct error *check_and_note(const struct buffer_list *list, const struct dump *dump,
                                    enum buffers_source source)
{
    bool confirmed = false;
    TRY(buffer_list_check_fit(list, dump, source, &confirmed));
    if (!confirmed)
        dump_note(dump,
                  "the buffers file is used, but nothing in the dump shows it to be of this run");
    if (source != BUFFERS_BORROWED)
        return NULL;
    OWNED(free) char *note = NULL;
    TRY(string_format(&note, "%s is used: its name is not quite this dump's, but its addresses fit",
                      path_base(list->path)));
    dump_note(dump, note);
    return NULL;
}

struct error *buffer_list_open(const struct dump *dump, const char *dump_path, const char *file,
                               struct buffer_list *list)
{
    OWNED(free) char *beside = NULL;
    const char *home = source_home(dump->source, dump_path);
    if (!file)
        TRY(buffers_file_beside(home, &beside));
    if (!file && !beside)
        return NULL;
    const char *path = file ?: beside;
    struct stat status;
    if (dump->source->class->charge && stat(path, &status) == 0)
        dump->source->class->charge(dump->source, (uint64_t)status.st_size);
    const enum buffers_source source = file ? BUFFERS_NAMED
                                       : buffers_file_is_named_after(beside, home)
                                           ? BUFFERS_BESIDE
                                           : BUFFERS_BORROWED;
    struct error *error = buffer_list_read(path, list) ?: check_and_note(list, dump, source);
    if (error)
        buffer_list_release(list);
    return error;
}

struct error *buffer_list_open_optional(const struct dump *dump, const char *dump_path,
                                        const char *file, struct buffer_list *list)
{
    OWNED(error_free) struct error *error = buffer_list_open(dump, dump_path, file, list);
    if (!error || file || error->kind == ERROR_MEMORY)
        return TAKE(error);
    OWNED(free) char *note = NULL;
    TRY(string_format(&note, "buffers not used: %s", error->message));
    dump_note(dump, note);
    return NULL;
}
