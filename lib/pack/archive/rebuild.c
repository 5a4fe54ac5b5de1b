#include "pack/archive/rebuild.h"

#include "pack/format/mend.h"
#include "pack/write/catalog.h"
#include "pack/write/protection.h"

/* All that is left of one store file. */
struct remains {
    VECTOR(struct source *) files;
    struct stat status; /* of the first that was found, for its rights */
};

static void remains_release(struct remains *remains)
{
    VECTOR_EACH (file, &remains->files)
        source_close(*file);
    free(remains->files.items);
}

/* Only a lack of memory matters here. Whatever else is wrong, the next source may do better. */
static struct error *succeeds(struct error *error, bool *success)
{
    *success = !error;
    return !error || error->kind == ERROR_MEMORY ? error : error_ignore(error, error->kind);
}

static struct error *gather(struct remains *remains, const struct store *store,
                            struct store_name name)
{
    static __typeof__(store_open_file) *const openers[] = {store_open_file, mend_open_file};
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        struct source *file = NULL;
        bool opened;
        TRY(VECTOR_RESERVE(&remains->files, remains->files.count + 1));
        TRY(succeeds(openers[i](store, name, &file), &opened));
        if (opened)
            remains->files.items[remains->files.count++] = file;
    }
    for (enum store_place place = STORE_DATA; place <= STORE_PARITY; place++)
        if (!remains->status.st_mode)
            TRY(store_examine(store, place, name, &remains->status));
    return NULL;
}

static struct error *copy_frame(const struct remains *remains, const struct frame *frame,
                                struct outfile *out, bool *found)
{
    SCOPED(buffer_release) struct buffer stored = {0};
    *found = false;
    for (size_t i = 0; i < remains->files.count && !*found && frame->offset == out->size; i++)
        TRY(succeeds(frame_fetch(remains->files.items[i], frame, &stored), found));
    return *found ? outfile_write(out, stored.data, stored.size) : NULL;
}

static struct error *copy_bytes(struct source *file, uint64_t offset, uint64_t end,
                                struct outfile *out)
{
    SCOPED(buffer_release) struct buffer bytes = {0};
    TRY(source_load(file, offset, end - offset, &bytes));
    return outfile_write(out, bytes.data, bytes.size);
}

/* `guide` has an intact header, catalog and trailer, which say what all the rest must be. */
static struct error *assemble(const struct remains *remains, struct source *guide,
                              const frame_list *frames, struct outfile *out, bool *whole)
{
    uint64_t index = 0;
    TRY(container_locate_index(guide, &index) ?: copy_bytes(guide, 0, CONTAINER_HEADER_SIZE, out));
    *whole = true;
    for (size_t i = 0; i < frames->count && *whole; i++)
        TRY(copy_frame(remains, &frames->items[i], out, whole));
    *whole = *whole && out->size == index;
    return *whole ? copy_bytes(guide, index, guide->size, out) : NULL;
}

struct error *rebuild_file(struct store *const *stores, size_t count, struct store_name name,
                           bool *rebuilt)
{
    SCOPED(remains_release) struct remains remains = {0};
    SCOPED(vector_release) frame_list frames = {0};
    struct source *guide = NULL;
    *rebuilt = false;
    for (size_t i = 0; i < count; i++)
        TRY(gather(&remains, stores[i], name));
    for (size_t i = 0; i < remains.files.count && !guide; i++) {
        bool listed;
        frames.count = 0;
        TRY(succeeds(catalog_list_frames(remains.files.items[i], &frames), &listed));
        guide = listed ? remains.files.items[i] : NULL;
    }
    if (!guide)
        return NULL;
    OWNED(outfile_close) struct outfile *out = NULL;
    TRY(store_create_beneath(stores[0], store_path(name).text, OUTFILE_REPLACE, &out));
    TRY(protection_copy_rights(&remains.status, out));
    TRY(assemble(&remains, guide, &frames, out, rebuilt));
    return *rebuilt ? outfile_commit(out) : NULL;
}
