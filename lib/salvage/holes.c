#include "salvage/holes.h"

#include "base/cursor.h"

#define ENTRY_SIZE 16
#define FOOTER_SIZE 16
#define CHUNK_SIZE MIB(2)

/* Enough for every other page of 32 GiB. */
#define MOST_HOLES (UINT64_C(1) << 22)

static const uint8_t magic[8] = {0x89, 'C', 'U', 'D', 'L', 'O', 'S', 'T'};

static struct error *write_list(const extent_list *holes, struct outfile *out)
{
    SCOPED(buffer_release) struct buffer list = {0};
    VECTOR_EACH (hole, holes) {
        buffer_uint(&list, hole->offset, sizeof hole->offset);
        buffer_uint(&list, hole->size, sizeof hole->size);
    }
    buffer_uint(&list, holes->count, sizeof(uint64_t));
    buffer_append(&list, magic, sizeof magic);
    return buffer_check(&list) ?: outfile_write_sparse(out, list.data, list.size);
}

/* Reads from `offset` up to the next edge of a hole, or less. */
static struct error *read_chunk(struct source *source, const extent_list *holes, uint64_t offset,
                                struct buffer *chunk)
{
    const struct extent wanted = {offset, min_u64(CHUNK_SIZE, source->size - offset)};
    const struct extent *hole = extents_find(holes, wanted);
    if (!hole || hole->offset > offset)
        return source_load(source, offset, hole ? hole->offset - offset : wanted.size, chunk);
    TRY(buffer_resize(chunk, min_u64(wanted.size, extent_end(*hole) - offset)));
    memset(chunk->data, 0, chunk->size);
    return NULL;
}

struct error *holes_write_rest(struct source *source, struct outfile *out,
                               const struct work_options *work, uint64_t *lost)
{
    SCOPED(vector_release) extent_list holes = {0};
    SCOPED(buffer_release) struct buffer chunk = {0};
    TRY(source->class->find_holes(source, true, &holes));
    *lost = holes.count <= MOST_HOLES ? extents_size(&holes) : 0;
    if (!*lost)
        return NULL;
    while (out->size < source->size) {
        TRY(read_chunk(source, &holes, out->size, &chunk));
        TRY(outfile_write_sparse(out, chunk.data, chunk.size));
        TRY(progress_report(work, out->size, source->size));
    }
    return write_list(&holes, out);
}

struct marked {
    struct source base;
    struct source *file;
    extent_list holes;
};

static struct error *read_marked(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    const struct marked *marked = CONTAINER_OF(source, struct marked, base);
    if (extents_find(&marked->holes, (struct extent){offset, size}))
        return error_new(ERROR_STORAGE,
                         "damaged: these bytes were lost in the archive that it came from");
    return source_read(marked->file, offset, data, size);
}

static struct error *copy_holes(struct source *source, bool thorough, extent_list *holes)
{
    VECTOR_EACH (hole, &CONTAINER_OF(source, struct marked, base)->holes)
        TRY(VECTOR_PUSH(holes, *hole));
    return NULL;
}

static void destroy_marked(struct source *source)
{
    struct marked *marked = CONTAINER_OF(source, struct marked, base);
    free(marked->holes.items);
    free(marked);
}

static struct error *read_list(struct marked *marked, uint64_t count)
{
    SCOPED(buffer_release) struct buffer list = {0};
    TRY(source_load(marked->file, marked->base.size, count * ENTRY_SIZE, &list));
    uint64_t end = 0;
    for (struct cursor in = cursor_over(buffer_bytes(&list)); in.left;) {
        struct extent hole = {cursor_uint(&in, sizeof hole.offset)};
        hole.size = cursor_uint(&in, sizeof hole.size);
        if (hole.offset < end || !range_fits(hole.offset, hole.size, marked->base.size))
            return error_new(ERROR_CORRUPT, "damaged: its list of lost bytes is garbled");
        end = extent_end(hole);
        TRY(VECTOR_PUSH(&marked->holes, hole));
    }
    return NULL;
}

/* `*count` stays 0 for an ordinary dump. */
static struct error *read_footer(struct source *file, uint64_t *count)
{
    uint8_t footer[FOOTER_SIZE] = {0};
    if (file->size < sizeof footer)
        return NULL;
    /* Whoever needs the last bytes of a damaged pack will meet the damage. */
    TRY(error_ignore(source_read(file, file->size - sizeof footer, footer, sizeof footer),
                     ERROR_STORAGE));
    if (memcmp(footer + sizeof *count, magic, sizeof magic) != 0)
        return NULL;
    *count = load_u64(footer);
    if (*count > min_u64(MOST_HOLES, (file->size - sizeof footer) / ENTRY_SIZE))
        return error_new(ERROR_CORRUPT, "damaged: its list of lost bytes is garbled");
    return NULL;
}

struct error *holes_open_marked(struct source *file, struct source **dump)
{
    static const struct source_class class = {read_marked, destroy_marked,
                                              .find_holes = copy_holes};
    uint64_t count = 0;
    TRY(read_footer(file, &count));
    if (!count)
        return NULL;
    struct marked *marked;
    TRY(ALLOC(&marked, 1));
    marked->base = (struct source){
        &class, file->form, file->size - FOOTER_SIZE - count * ENTRY_SIZE, file->permissions};
    marked->file = file;
    OWNED(source_close) struct source *source = &marked->base;
    TRY(labels_merge(&source->labels, &file->labels) ?: read_list(marked, count));
    source->loss = error_new(ERROR_STORAGE, "it was unpacked from a damaged archive");
    *dump = TAKE(source);
    return NULL;
}
