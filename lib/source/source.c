#include "source/source.h"

#include "base/alloc.h"

struct plain_source {
    struct source base;
    int fd;
    const uint8_t *memory;
};

static struct error *read_file(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    return file_read_at(CONTAINER_OF(source, struct plain_source, base)->fd, offset, data, size);
}

static struct error *read_memory(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    memcpy(data, CONTAINER_OF(source, struct plain_source, base)->memory + offset, size);
    return NULL;
}

static void destroy_plain(struct source *source)
{
    struct plain_source *plain = CONTAINER_OF(source, struct plain_source, base);
    fd_close(&plain->fd);
    free(plain);
}

struct error *source_from_file(int *fd, uint64_t size, struct permissions permissions,
                               struct source **source)
{
    static const struct source_class class = {read_file, destroy_plain};
    struct plain_source *plain;
    TRY(ALLOC(&plain, 1));
    plain->base = (struct source){&class, "plain", size, .permissions = permissions};
    plain->fd = fd_take(fd);
    *source = &plain->base;
    return NULL;
}

struct error *source_from_memory(struct bytes bytes, struct source **source)
{
    static const struct source_class class = {read_memory, destroy_plain};
    struct plain_source *plain;
    TRY(ALLOC(&plain, 1));
    plain->base = (struct source){&class, "plain", bytes.size, .permissions.mode = 0600};
    plain->fd = -1;
    plain->memory = bytes.data;
    *source = &plain->base;
    return NULL;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    error_free(source->cut);
    error_free(source->loss);
    labels_release(&source->labels);
    free(source->home);
    struct scratch_tree *companions = source->companions;
    source->class->destroy(source);
    scratch_tree_remove(companions);
}

struct error *error_digest_mismatch(void)
{
    return error_new(ERROR_STORAGE, "checksum mismatch: a file was changed after the split");
}

struct error *source_check_digest(const struct source *source, const struct digest *digest)
{
    if (hash128_equal(digest_result(digest), source->digest))
        return NULL;
    return error_digest_mismatch();
}

static struct error *check_range(const struct source *source, uint64_t offset, size_t size)
{
    if (range_fits(offset, size, source->size))
        return NULL;
    return error_new(ERROR_TRUNCATED, "%zu bytes at offset %" PRIu64 " lie past the end", size,
                     offset);
}

struct error *source_read(struct source *source, uint64_t offset, void *data, size_t size)
{
    TRY(check_range(source, offset, size));
    return size ? source->class->read(source, offset, data, size) : NULL;
}

struct error *source_load(struct source *source, uint64_t offset, size_t size, struct buffer *into)
{
    TRY(check_range(source, offset, size) ?: buffer_renew(into, size));
    return source_read(source, offset, into->data, size);
}

struct error *source_read_string(struct source *source, struct extent table, uint64_t offset,
                                 size_t longest, struct buffer *storage, const char **text)
{
    *text = NULL;
    if (offset >= table.size)
        return NULL;
    const size_t most = min_u64(table.size - offset, longest + 1);
    /* Nearly all strings are short, so look at a little first. */
    for (size_t size = 64;; size *= 16) {
        TRY(source_load(source, table.offset + offset, min_u64(size, most), storage));
        *text = bytes_string_at(buffer_bytes(storage), 0, longest);
        if (*text || size >= most)
            return NULL;
    }
}

const struct extent *extents_find(const extent_list *list, struct extent wanted)
{
    size_t index = list->count ? VECTOR_RANK(list, offset, wanted.offset) : 0;
    if (index && extent_end(list->items[index - 1]) > wanted.offset)
        index--;
    const bool found = index < list->count && list->items[index].offset < extent_end(wanted);
    return found && wanted.size ? &list->items[index] : NULL;
}

uint64_t extents_size(const extent_list *list)
{
    uint64_t total = 0;
    VECTOR_EACH (extent, list)
        total += extent->size;
    return total;
}

struct extent extents_first_gap(const extent_list *list, struct extent wanted)
{
    const struct extent *next;
    while ((next = extents_find(list, wanted)) && next->offset <= wanted.offset)
        wanted = extent_from(wanted, extent_end(*next) - wanted.offset);
    return next ? (struct extent){wanted.offset, next->offset - wanted.offset} : wanted;
}

struct error *extents_append(extent_list *list, struct extent extent)
{
    struct extent *last = list->count ? &list->items[list->count - 1] : NULL;
    if (!last || extent_end(*last) < extent.offset)
        return VECTOR_PUSH(list, extent);
    last->size = max_u64(last->size, extent_end(extent) - last->offset);
    return NULL;
}

struct error *source_hash(struct source *source, struct extent bytes, struct hash128 *hash)
{
    uint8_t chunk[KIB(64)];
    *hash = (struct hash128){0};
    for (uint64_t done = 0; done < bytes.size; done += sizeof chunk) {
        const size_t size = min_u64(sizeof chunk, bytes.size - done);
        TRY(source_read(source, bytes.offset + done, chunk, size));
        *hash = hash128_chain(*hash, chunk, size);
    }
    return NULL;
}
