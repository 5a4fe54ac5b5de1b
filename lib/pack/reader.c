#include "pack/reader.h"

#include "pack/cache.h"
#include "source/input.h"

struct reader {
    struct source base;
    struct source *file;
    struct store *store;
    struct directory directory;
    struct cache *cache;
};

/* Carries out the operations that give `size` bytes at `offset` of the segment. */
static struct error *run_ops(struct cache *cache, const struct segment *segment, uint64_t offset,
                             uint8_t *data, size_t size)
{
    SCOPED(lease_release) struct lease lease = {0};
    size_t leased = SIZE_MAX, index = VECTOR_RANK(&segment->ops, start, offset) - 1;
    for (size_t done = 0, step; done < size; done += step, index++) {
        const struct op *op = &segment->ops.items[index].op;
        const uint64_t within = offset + done - segment->ops.items[index].start;
        step = min_u64(size - done, op->size - within);
        if (op->kind == OP_COPY && op->frame != leased) {
            lease_release(&lease);
            leased = op->frame;
            TRY(cache_lease(cache, &segment->frames.items[leased], segment->frames.count - leased,
                            &lease));
        }
        const struct bytes from = op->kind == OP_COPY ? lease.bytes : segment->literals;
        if (op->kind == OP_ZERO)
            memset(data + done, 0, step);
        else
            memcpy(data + done, from.data + op->offset + within, step);
    }
    return NULL;
}

static struct error *read_pack(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    const struct directory *directory = &reader->directory;
    size_t index = VECTOR_RANK(&directory->entries, extent.offset, offset) - 1;
    for (size_t done = 0, step; done < size; done += step, index++) {
        const struct directory_entry *entry = &directory->entries.items[index];
        const uint64_t within = offset + done - entry->extent.offset;
        step = min_u64(size - done, entry->extent.size - within);
        SCOPED(lease_release) struct lease lease = {0};
        TRY(cache_lease_segment(reader->cache, &entry->segment, &directory->files, &lease));
        if (lease.segment->size != entry->extent.size)
            return error_garbled("a segment");
        TRY(run_ops(reader->cache, lease.segment, within, data + done, step));
    }
    return NULL;
}

static void destroy_reader(struct source *source)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, base);
    cache_free(reader->cache);
    directory_release(&reader->directory);
    store_close(reader->store);
    source_close(reader->file);
    free(reader);
}

static const struct source_class reader_class = {read_pack, destroy_reader};

static struct error *find_store(struct reader *reader, const char *path)
{
    if (!path)
        return error_new(ERROR_STORAGE, "a .cudref on standard input is without its store; name "
                                        "the file in its archive");
    return store_find(path, reader->directory.archive, &reader->store);
}

struct error *pack_open(struct source **file, const char *path, struct source **contents)
{
    struct reader *reader;
    TRY(ALLOC(&reader, 1));
    reader->file = TAKE(*file);
    reader->base = (struct source){&reader_class, "pack", .audience = reader->file->audience};
    OWNED(source_close) struct source *source = &reader->base;
    TRY(directory_read(reader->file, &reader->directory));
    source->size = reader->directory.dump_size;
    if (reader->directory.role == ROLE_REFERENCE) {
        source->form = "cudref";
        TRY(find_store(reader, path));
    }
    TRY(cache_new(reader->file, reader->store, &reader->cache));
    *contents = TAKE(source);
    return NULL;
}

const struct directory *pack_directory(struct source *source)
{
    return source->class == &reader_class ? &CONTAINER_OF(source, struct reader, base)->directory
                                          : NULL;
}

void pack_register(void)
{
    static const struct container_form form = {container_recognise, pack_open};
    input_register(&form);
}
