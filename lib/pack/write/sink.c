#include "pack/write/sink.h"

#include "pack/format/expand.h"
#include "pack/write/protection.h"
#include "pack/write/renewal.h"

#define STORE_FILE_FULL MIB(256)
#define CATALOG_FULL KIB(256)

/* Data that no other dump can share stays in the .cudref up to this size, to save a store file. */
#define REFERENCE_FULL KIB(32)

/* Segments and indexes are small, so it costs little to try harder. */
#define LEAST_INDEX_LEVEL 6

struct sink {
    struct outfile *out;
    uint64_t replaced_size;
    struct bytes earlier;
    struct store_findings *findings;
    const struct catalog *catalog;
    struct digest *pages; /* set once a page comes from the store */
    struct protected_file files[CATEGORY_COUNT];
    struct buffer catalogs[CATEGORY_COUNT]; /* of those files */
    frame_list frames;                      /* the new ones */
    struct segment_writer segment;
    struct directory directory;
    struct coder coder;
    struct buffer plain, stored;

    /* For reading back. */
    struct cache *cache;
    struct buffer last_encoded;
    struct segment last; /* the segment that was never flushed */
};

struct error *sink_new(const struct pack_output *output, const struct catalog *catalog, int level,
                       struct sink **created)
{
    TRY(ALLOC(created, 1));
    struct sink *sink = *created;
    sink->out = output->file;
    sink->replaced_size = output->replaced_size;
    sink->earlier = output->earlier;
    sink->findings = output->findings;
    sink->catalog = catalog;
    sink->coder.level = level > LEAST_INDEX_LEVEL ? level : LEAST_INDEX_LEVEL;
    sink->directory.role = output->store ? ROLE_REFERENCE : ROLE_PACK;
    if (output->store)
        memcpy(sink->directory.archive, output->store->id, STORE_ID_SIZE);
    if (output->original)
        sink->directory.original = *output->original;
    TRY(labels_merge(&sink->directory.labels, &output->labels));
    return container_begin(sink->out, sink->directory.role);
}

void sink_free(struct sink *sink)
{
    if (!sink)
        return;
    for (enum category category = CATEGORY_CODE; category < CATEGORY_COUNT; category++) {
        protection_release(&sink->files[category]);
        buffer_release(&sink->catalogs[category]);
    }
    digest_free(sink->pages);
    free(sink->frames.items);
    segment_writer_release(&sink->segment);
    directory_release(&sink->directory);
    coder_release(&sink->coder);
    buffer_release(&sink->plain);
    buffer_release(&sink->stored);
    cache_free(sink->cache);
    buffer_release(&sink->last_encoded);
    segment_release(&sink->last);
    free(sink);
}

static struct error *finish_store_file(struct sink *sink, enum category category)
{
    struct protected_file *file = &sink->files[category];
    struct buffer *catalog = &sink->catalogs[category];
    if (!file->out)
        return NULL;
    TRY(container_finish(file->out, ROLE_STORE, &sink->coder, buffer_bytes(catalog), 0));
    TRY(protection_commit(sink->catalog->store, file));
    protection_release(file);
    catalog->size = 0;
    return NULL;
}

static struct error *append_keys(struct sink *sink, struct outfile *out, const piece_list *pieces,
                                 struct frame *frame)
{
    SCOPED(buffer_release) struct buffer keys = {0}, stored = {0};
    catalog_encode_keys(pieces, &keys);
    TRY(buffer_check(&keys));
    TRY(codec_encode(&sink->coder, &(struct codec_input){.bytes = buffer_bytes(&keys)}, &stored));
    return container_append(out, buffer_bytes(&stored), keys.size, frame);
}

struct encoded_frame {
    enum category category;
    struct bytes stored;
    size_t size;
    const piece_list *pieces; /* NULL if they are not for sharing */
};

static struct error *append_to_store(struct sink *sink, const struct encoded_frame *encoded,
                                     struct frame *frame)
{
    struct protected_file *file = &sink->files[encoded->category];
    struct buffer *catalog = &sink->catalogs[encoded->category];
    const piece_list *pieces = encoded->pieces ?: &(const piece_list){0};
    if (!file->out) {
        TRY(store_create_file(sink->catalog->store, encoded->category, sink->catalog->origin,
                              &file->name, &file->out));
        TRY(container_begin(file->out, ROLE_STORE));
        if (sink->findings)
            TRY(store_list_put(&sink->findings->created, file->name));
    }
    struct catalog_entry entry = {0};
    TRY(container_append(file->out, encoded->stored, encoded->size, &entry.frame));
    TRY(protection_follow(file, encoded->stored));
    TRY(append_keys(sink, file->out, pieces, &entry.keys));
    entry.frame.file = file->name;
    *frame = entry.frame;
    TRY(catalog_describe(&entry, pieces, catalog));
    const bool full = file->out->size >= STORE_FILE_FULL || catalog->size >= CATALOG_FULL;
    return full ? finish_store_file(sink, encoded->category) : NULL;
}

static struct error *write_frame(struct sink *sink, const struct encoded_frame *encoded,
                                 struct frame *frame)
{
    const bool fits = sink->out->size + encoded->stored.size <= REFERENCE_FULL;
    if (!sink->catalog->store || (encoded->category == CATEGORY_STATE && fits))
        return container_append(sink->out, encoded->stored, encoded->size, frame);
    return append_to_store(sink, encoded, frame);
}

static struct error *flush_segment(struct sink *sink)
{
    const uint64_t size = sink->segment.size;
    if (!size)
        return NULL;
    TRY(segment_encode(&sink->segment, &sink->plain));
    const struct codec_input input = {.bytes = buffer_bytes(&sink->plain)};
    TRY(codec_encode(&sink->coder, &input, &sink->stored));
    const struct encoded_frame encoded = {CATEGORY_STATE, buffer_bytes(&sink->stored),
                                          sink->plain.size, NULL};
    struct frame frame = {0};
    TRY(write_frame(sink, &encoded, &frame) ?: directory_add(&sink->directory, size, frame));
    segment_writer_release(&sink->segment);
    return NULL;
}

static const struct frame *frame_numbered(const struct sink *sink, uint32_t number)
{
    const size_t old = sink->catalog->entries.count;
    return number < old ? &sink->catalog->entries.items[number].frame
                        : &sink->frames.items[number - old];
}

/* The directory must list every store file that a reader needs, since --gc frees all others. */
static struct error *list_files_of_bases(struct sink *sink, uint32_t frame)
{
    if (frame < sink->catalog->entries.count)
        VECTOR_EACH (name, &sink->catalog->entries.items[frame].bases_files)
            TRY(store_list_put(&sink->directory.files, *name));
    return NULL;
}

static struct error *put_op(struct sink *sink, const struct job *job, struct op op)
{
    const struct frame *frame = op.kind == OP_COPY ? frame_numbered(sink, op.frame) : NULL;
    if (frame)
        TRY(list_files_of_bases(sink, op.frame));
    for (uint64_t left = op.size; left; left -= op.size, op.offset += (uint32_t)op.size) {
        op.size = op.kind == OP_LITERAL ? min_u64(left, SEGMENT_LONGEST_LITERAL) : left;
        const uint8_t *literal = op.kind == OP_LITERAL ? job->bytes.data + op.offset : NULL;
        TRY(segment_add(&sink->segment, op, frame, literal, &sink->directory.files));
        if (segment_is_full(&sink->segment))
            TRY(flush_segment(sink));
    }
    return NULL;
}

static struct error *put_frame(struct sink *sink, enum task task, const struct job_frame *made)
{
    const enum category category = task == TASK_CODE     ? CATEGORY_CODE
                                   : task == TASK_MEMORY ? CATEGORY_MEMORY
                                                         : CATEGORY_STATE;
    const struct encoded_frame encoded = {category, buffer_bytes(&made->stored), made->size,
                                          category == CATEGORY_STATE ? NULL : &made->kept};
    const struct history *history = &made->history;
    struct frame frame = {0};
    for (size_t i = 0; i < history->bases.count; i++) {
        TRY(store_list_put(&sink->directory.files, history->bases.frames[i].file));
        TRY(list_files_of_bases(sink, history->numbers[i]));
    }
    if (made->size)
        TRY(write_frame(sink, &encoded, &frame));
    return VECTOR_PUSH(&sink->frames, frame);
}

/* By these keys, --repair knows for certain that a dump has the memory that the store has lost. */
static struct error *digest_pages(struct sink *sink, const struct job *job)
{
    if (!sink->catalog->store || job->task != TASK_MEMORY || !job->pages.count ||
        job->ops.items[0].kind == OP_LITERAL)
        return NULL;
    if (!sink->pages)
        TRY(digest_new(&sink->pages));
    VECTOR_EACH (page, &job->pages)
        directory_digest_page(sink->pages, page->key);
    return NULL;
}

struct error *sink_put(struct sink *sink, const struct job *job)
{
    TRY(digest_pages(sink, job));
    for (size_t i = 0; i < job_frame_count(job); i++)
        TRY(put_frame(sink, job->task, &job->frames[i]));
    VECTOR_EACH (op, &job->ops)
        TRY(put_op(sink, job, *op));
    return NULL;
}

/*
 * Adds parity to each needed store file that has none, and returns whether all now have it. A
 * failure here must not lose the new dump.
 */
static bool protect_old_files(const struct sink *sink)
{
    const struct store *store = sink->catalog->store;
    bool complete = sink->directory.files.names.count;
    VECTOR_EACH (name, &sink->directory.files.names) {
        OWNED(error_free)
        struct error *error =
            store_has(store, STORE_PARITY, *name) ? NULL : protection_add(store, *name);
        complete &= !error;
    }
    return complete;
}

static struct error *note_suspects(const struct sink *sink)
{
    VECTOR_EACH (entry, &sink->catalog->entries) {
        if (!entry->unusable)
            continue;
        TRY(store_list_put(&sink->findings->suspect, entry->frame.file));
        VECTOR_EACH (name, &entry->bases_files)
            TRY(store_list_put(&sink->findings->suspect, *name));
    }
    return NULL;
}

struct error *sink_finish(struct sink *sink)
{
    struct directory *directory = &sink->directory;
    TRY(flush_segment(sink));
    for (enum category category = CATEGORY_CODE; category < CATEGORY_COUNT; category++)
        TRY(finish_store_file(sink, category));
    if (sink->findings)
        TRY(note_suspects(sink));
    if (sink->pages)
        directory->pages = digest_result(sink->pages);
    directory->has_parity = protect_old_files(sink);
    if (sink->earlier.size) {
        directory->earlier = (struct extent){sink->out->size, sink->earlier.size};
        TRY(outfile_write(sink->out, sink->earlier.data, sink->earlier.size));
    }
    TRY(directory_encode(directory, &sink->plain));
    TRY(container_finish(sink->out, directory->role, &sink->coder, buffer_bytes(&sink->plain),
                         sink->replaced_size));
    if (sink->catalog->store) {
        store_prepare_waiting(sink->catalog->store);
        renewal_touch_all(sink->catalog->store, &directory->files);
    }
    return outfile_commit(sink->out);
}

uint64_t sink_size(const struct sink *sink)
{
    return sink->directory.dump_size + sink->segment.size;
}

static struct error *fetch_written(void *context, const struct frame *frame, struct buffer *stored)
{
    const struct sink *sink = context;
    const struct protected_file *file = &sink->files[frame->file.category];
    const bool unfinished = file->out && memcmp(&file->name, &frame->file, sizeof file->name) == 0;
    if (frame->file.category && !unfinished)
        return store_fetch(sink->catalog->store, frame, stored);
    TRY(buffer_resize(stored, frame->stored_size));
    TRY(outfile_read_back(unfinished ? file->out : sink->out, frame->offset, stored->data,
                          stored->size));
    return frame_check(frame, buffer_bytes(stored));
}

static struct error *parse_last_segment(struct sink *sink)
{
    buffer_release(&sink->last_encoded);
    segment_release(&sink->last);
    sink->last = (struct segment){0};
    TRY(segment_encode(&sink->segment, &sink->last_encoded));
    return segment_parse(buffer_bytes(&sink->last_encoded), &sink->directory.files, &sink->last);
}

struct error *sink_read_back(struct sink *sink, uint64_t offset, uint8_t *data, size_t size)
{
    const uint64_t flushed = sink->directory.dump_size;
    const size_t early = offset < flushed ? min_u64(size, flushed - offset) : 0;
    if (!sink->cache)
        TRY(cache_new(fetch_written, sink, &sink->cache));
    if (early)
        TRY(expand_directory(sink->cache, &sink->directory, offset, data, early));
    if (early == size)
        return NULL;
    if (sink->last.size != sink->segment.size)
        TRY(parse_last_segment(sink));
    return expand_segment(sink->cache, &sink->last, offset + early - flushed, data + early,
                          size - early);
}
