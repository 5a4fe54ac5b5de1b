#include "pack/format/reader.h"

#include "pack/format/earlier.h"
#include "pack/format/mend.h"
#include "pack/format/owner.h"
#include "source/input.h"

#include <fcntl.h>
#include <stdatomic.h>

struct reader {
    struct source base;
    struct source *file;
    struct store *store;
    struct directory directory;
    struct cache *cache;
    char *path;                       /* of a .cudref that needs a store */
    struct source *_Atomic successor; /* another form of the dump, which is read instead */
    struct buffer bytes;              /* of `file`, if that is an earlier form */
    frame_fetcher *redirect;
    void *redirect_context;
};

static struct error *fetch_frame(void *context, const struct frame *frame, struct buffer *stored)
{
    const struct reader *reader = context;
    if (!frame->file.category)
        return frame_fetch(reader->file, frame, stored);
    /* A base names its store file directly, but --gc keeps only files that the directory lists. */
    if (!store_list_has(&reader->directory.files, frame->file))
        return error_garbled("the list of store files");
    return reader->redirect ? reader->redirect(reader->redirect_context, frame, stored)
                            : mend_fetch(reader->store, frame, stored);
}

/* False once the .cudref was replaced. Its store files may then be gone without any damage. */
static bool is_current(const struct reader *reader)
{
    OWNED(source_close) struct source *file = NULL;
    SCOPED(directory_release) struct directory now = {0};
    SCOPED(fd_close)
    int fd = reader->path ? open(reader->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return true;
    OWNED(error_free)
    struct error *error =
        source_from_file(&fd, (uint64_t)status.st_size, permissions_of(&status), &file)
            ?: directory_read(file, &now);
    return error || hash128_equal(now.hash, reader->directory.hash);
}

/* Readers take no lock, so --compact may rewrite a .cudref that is open, and delete its data. */
static void look_for_successor(struct reader *reader)
{
    OWNED(source_close) struct source *found = NULL;
    if (!is_current(reader))
        error_free(source_open(reader->path, &found));
    const struct directory *directory = found ? pack_directory(found) : NULL;
    struct source *none = NULL;
    if (directory && hash128_equal(directory->original, reader->directory.original) &&
        atomic_compare_exchange_strong(&reader->successor, &none, found))
        found = NULL;
}

static struct error *read_pack(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    if (!reader->successor) {
        OWNED(error_free)
        struct error *error =
            expand_directory(reader->cache, &reader->directory, offset, data, size);
        if (error)
            look_for_successor(reader);
        if (!error || !reader->successor)
            return TAKE(error);
    }
    return source_read(reader->successor, offset, data, size);
}

static void destroy_reader(struct source *source)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    source_close(reader->successor);
    free(reader->path);
    cache_free(reader->cache);
    directory_release(&reader->directory);
    store_close(reader->store);
    source_close(reader->file);
    buffer_release(&reader->bytes);
    free(reader);
}

static struct error *test_by_decoding(void *context, const struct frame *frame)
{
    const struct reader *reader = context;
    SCOPED(lease_release) struct lease lease = {0};
    return cache_lease(reader->cache, frame, 1, &lease);
}

static struct error *test_by_presence(void *context, const struct frame *frame)
{
    const struct reader *reader = context;
    return frame->file.category ? mend_check_frame_present(reader->store, frame, BASES_DEEPEST)
                                : NULL;
}

static struct error *find_holes(struct source *source, bool thorough, extent_list *holes)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    if (reader->successor)
        return reader->successor->class->find_holes(reader->successor, thorough, holes);
    if (!is_current(reader))
        return NULL;
    return expand_find_holes(reader->cache, &reader->directory,
                             thorough ? test_by_decoding : test_by_presence, reader, holes);
}

static const struct source_class reader_class = {read_pack, destroy_reader,
                                                 .find_holes = find_holes};

static struct error *note_loss(struct reader *reader)
{
    OWNED(error_free) struct error *error = NULL;
    for (size_t i = 0; i < reader->directory.files.names.count && !error; i++)
        error = mend_check_present(reader->store, reader->directory.files.names.items[i]);
    if (!error_is_damage(error))
        return TAKE(error);
    if (is_current(reader))
        reader->base.loss = TAKE(error);
    return NULL;
}

/* The reader gets no path, because the file at that path is not the one that it reads. */
static struct error *open_earlier(const struct reader *later, struct source **opened)
{
    SCOPED(earlier_release) struct earlier_form form = {0};
    struct reader *reader;
    TRY(earlier_read(later->file, &later->directory, &form) ?: ALLOC(&reader, 1));
    *reader = (struct reader){{&reader_class, "cudref", later->base.size},
                              form.file,
                              .directory = form.directory,
                              .bytes = form.bytes};
    form = (struct earlier_form){0};
    *opened = &reader->base;
    TRY(store_find(later->path, &reader->directory, &reader->store) ?: note_loss(reader));
    return cache_new(fetch_frame, reader, &reader->cache);
}

static struct error *fall_back_on_earlier(struct reader *reader)
{
    if (!reader->base.loss || !reader->directory.earlier.size)
        return NULL;
    OWNED(source_close) struct source *earlier = NULL;
    OWNED(error_free) struct error *error = open_earlier(reader, &earlier);
    if (error || earlier->loss)
        return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
    error_free(TAKE(reader->base.loss));
    reader->successor = TAKE(earlier);
    return NULL;
}

static struct error *find_store(struct reader *reader, const char *path)
{
    if (!reader->directory.files.names.count)
        return NULL;
    if (!path)
        return error_new(ERROR_STORAGE, "a .cudref on standard input is without its store; name "
                                        "the file in its archive");
    TRY(string_copy(&reader->path, path));
    TRY(store_find(path, &reader->directory, &reader->store));
    return note_loss(reader) ?: fall_back_on_earlier(reader);
}

/* Takes over `*file`. A .cudref needs its `path`, to find its store. */
static struct error *pack_open(struct source **file, const char *path, struct source **contents)
{
    struct reader *reader;
    TRY(ALLOC(&reader, 1));
    reader->file = TAKE(*file);
    reader->base = (struct source){&reader_class, "pack", .permissions = reader->file->permissions};
    OWNED(source_close) struct source *source = &reader->base;
    TRY(directory_read(reader->file, &reader->directory));
    source->size = reader->directory.dump_size;
    TRY(labels_merge(&source->labels, &reader->directory.labels));
    if (reader->directory.role == ROLE_REFERENCE) {
        source->form = "cudref";
        TRY(find_store(reader, path));
    }
    TRY(cache_new(fetch_frame, reader, &reader->cache));
    *contents = TAKE(source);
    return NULL;
}

const struct directory *pack_directory(struct source *source)
{
    return source->class == &reader_class ? &CONTAINER_OF(source, struct reader, base)->directory
                                          : NULL;
}

struct error *pack_each_copy(struct source *source, copy_visitor *visit, void *context)
{
    if (!pack_directory(source))
        return NULL;
    const struct reader *reader = CONTAINER_OF(source, struct reader, base);
    VECTOR_EACH (entry, &reader->directory.entries)
        TRY(expand_each_copy(reader->cache, &reader->directory, entry, visit, context));
    return NULL;
}

void pack_redirect(struct source *source, frame_fetcher *fetch, void *context)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    reader->redirect = fetch;
    reader->redirect_context = context;
}

void pack_register(void)
{
    static const struct container_form form = {container_recognise, pack_open};
    input_register(&form);
}
