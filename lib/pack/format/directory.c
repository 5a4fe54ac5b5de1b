#include "pack/format/directory.h"

#include "base/limits.h"

/* The kinds of the records that follow the segments. The values are part of the format. */
enum {
    RECORD_LABELS = 1,
    RECORD_ORIGINAL,
    RECORD_PAGES,
    RECORD_HAS_PARITY,
    RECORD_EARLIER,
};

struct error *directory_add(struct directory *directory, uint64_t size, struct frame segment)
{
    const struct extent extent = {directory->dump_size, size};
    if (size > LIMIT_DUMP_SIZE - directory->dump_size)
        return error_new(ERROR_LIMIT, "expands past the limit of %" PRIu64 " bytes",
                         LIMIT_DUMP_SIZE);
    TRY(VECTOR_PUSH(&directory->entries, (struct directory_entry){extent, segment}));
    directory->dump_size += size;
    return NULL;
}

static struct error *parse_files(struct cursor *in, struct directory *directory)
{
    cursor_copy(in, directory->archive, sizeof directory->archive);
    const uint64_t count = cursor_varint(in);
    for (size_t expected = 1, number = 0; expected <= count; expected++) {
        TRY(store_list_add(&directory->files, store_name_parse(in), &number));
        if (in->failed || number != expected)
            return error_garbled("the directory");
    }
    return NULL;
}

static struct error *parse_labels(struct bytes record, label_list *labels)
{
    const char *previous = "";
    for (struct cursor in = cursor_over(record); in.left;) {
        const char *key = cursor_string(&in), *value = cursor_string(&in);
        OWNED(error_free) struct error *error = labels_set(labels, key, value);
        if (error_is(error, ERROR_MEMORY))
            return TAKE(error);
        if (error || !*value || strcmp(previous, key) >= 0)
            return error_garbled("the list of labels");
        previous = key;
    }
    return NULL;
}

static struct error *parse_hash(struct bytes record, struct hash128 *hash)
{
    if (record.size != sizeof *hash)
        return error_garbled("the directory");
    *hash = (struct hash128){load_u64(record.data), load_u64(record.data + sizeof hash->low)};
    return NULL;
}

static struct error *parse_earlier(struct bytes record, struct extent *earlier)
{
    if (record.size != sizeof *earlier)
        return error_garbled("the directory");
    *earlier =
        (struct extent){load_u64(record.data), load_u64(record.data + sizeof earlier->offset)};
    return earlier->size > EARLIER_LARGEST ? error_garbled("the directory") : NULL;
}

/* Records of other kinds are for later releases to add. */
static struct error *parse_records(struct cursor *in, struct directory *directory)
{
    while (cursor_has_more(in)) {
        const uint64_t kind = cursor_varint(in);
        const struct bytes record = cursor_bytes(in, cursor_varint(in));
        if (kind == RECORD_LABELS)
            TRY(parse_labels(record, &directory->labels));
        if (kind == RECORD_ORIGINAL)
            TRY(parse_hash(record, &directory->original));
        if (kind == RECORD_PAGES)
            TRY(parse_hash(record, &directory->pages));
        if (kind == RECORD_EARLIER)
            TRY(parse_earlier(record, &directory->earlier));
        directory->has_parity |= kind == RECORD_HAS_PARITY;
    }
    return NULL;
}

struct error *directory_read(struct source *file, struct directory *directory)
{
    SCOPED(buffer_release) struct buffer index = {0};
    TRY(container_read(file, &directory->role, &index));
    if (directory->role == ROLE_STORE)
        return error_new(ERROR_FOREIGN, "not a CUDA core dump: it is a piece of an archive's "
                                        "store; name a .cudref file");
    directory->hash = directory->original = hash128(index.data, index.size);
    struct cursor in = cursor_over(buffer_bytes(&index));
    if (directory->role == ROLE_REFERENCE)
        TRY(parse_files(&in, directory));
    for (uint64_t count = cursor_varint(&in); count && !in.failed; count--) {
        const uint64_t size = cursor_varint(&in);
        in.failed |= !size;
        TRY(directory_add(directory, size, frame_parse(&in, &directory->files)));
    }
    TRY(parse_records(&in, directory));
    return in.failed ? error_garbled("the directory") : NULL;
}

static void encode_labels(const label_list *labels, struct buffer *out)
{
    uint64_t size = 0;
    VECTOR_EACH (label, labels)
        size += strlen(label->key) + 1 + strlen(label->value) + 1;
    buffer_varint(out, RECORD_LABELS);
    buffer_varint(out, size);
    VECTOR_EACH (label, labels) {
        buffer_append(out, label->key, strlen(label->key) + 1);
        buffer_append(out, label->value, strlen(label->value) + 1);
    }
}

/* A pair of zeros is not written. */
static void encode_pair(unsigned kind, uint64_t first, uint64_t second, struct buffer *out)
{
    if (!first && !second)
        return;
    buffer_varint(out, kind);
    buffer_varint(out, sizeof first + sizeof second);
    buffer_uint(out, first, sizeof first);
    buffer_uint(out, second, sizeof second);
}

struct error *directory_encode(struct directory *directory, struct buffer *out)
{
    /* The segments come last, but may add to the files. */
    SCOPED(buffer_release) struct buffer entries = {0};
    VECTOR_EACH (entry, &directory->entries) {
        buffer_varint(&entries, entry->extent.size);
        TRY(frame_describe(&entry->segment, &directory->files, &entries));
    }
    out->size = 0;
    if (directory->role == ROLE_REFERENCE) {
        buffer_append(out, directory->archive, sizeof directory->archive);
        buffer_varint(out, directory->files.names.count);
        VECTOR_EACH (name, &directory->files.names)
            store_name_encode(*name, out);
    }
    buffer_varint(out, directory->entries.count);
    buffer_append(out, entries.data, entries.size);
    if (directory->labels.count)
        encode_labels(&directory->labels, out);
    encode_pair(RECORD_ORIGINAL, directory->original.low, directory->original.high, out);
    encode_pair(RECORD_PAGES, directory->pages.low, directory->pages.high, out);
    if (directory->has_parity) {
        buffer_varint(out, RECORD_HAS_PARITY);
        buffer_varint(out, 0);
    }
    encode_pair(RECORD_EARLIER, directory->earlier.offset, directory->earlier.size, out);
    return buffer_check(out);
}

void directory_release(struct directory *directory)
{
    store_list_release(&directory->files);
    free(directory->entries.items);
    labels_release(&directory->labels);
}
