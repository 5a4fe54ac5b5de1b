#include "pack/format/parity.h"

#define BLOCK PARITY_BLOCK
#define CHECKSUM_SIZE sizeof(uint32_t)

/* Any 4 KiB of a file touch at most five blocks, and these then lie in different columns. */
#define LEAST_COLUMNS 5
#define LEAST_ROWS 64

/*
 * A file's size is not known while its parity is summed. So the sum has this many columns, and is
 * folded at the end into a number of columns that divides it.
 */
#define MOST_COLUMNS 3840

/* Part of the format: it bounds the reads that rebuild one block. */
#define MOST_ROWS 256

/* Parity is computed this many bytes at a time, so that they stay in the processor's cache. */
#define STRIP KIB(128)

#define HEADER_SIZE 32
#define SIZE_AT 8
#define COLUMNS_AT 16
#define HEADER_CHECKSUM_AT 24

static const uint8_t magic[SIZE_AT] = {0x89, 'C', 'U', 'D', 'P', 'A', 'R', '\n'};

struct shape {
    uint64_t size; /* of the store file */
    uint64_t columns;
};

static uint64_t block_count(uint64_t size)
{
    return size / BLOCK + (size % BLOCK != 0);
}

static uint64_t row_size(struct shape shape)
{
    return min_u64(shape.size, shape.columns * BLOCK);
}

static struct shape shape_for(uint64_t size, enum category category)
{
    const uint64_t blocks = block_count(size);
    if (category == CATEGORY_CODE || blocks <= LEAST_COLUMNS)
        return (struct shape){size, blocks};
    uint64_t columns = min_u64(max_u64(LEAST_COLUMNS, blocks / LEAST_ROWS), MOST_COLUMNS);
    while (MOST_COLUMNS % columns)
        columns--;
    return (struct shape){size, columns};
}

/* The checksum covers the store file's id, so that no parity is applied to another file. */
struct header {
    uint8_t bytes[HEADER_CHECKSUM_AT + STORE_ID_SIZE];
};

static struct header checked_bytes(struct shape shape, struct store_name name)
{
    struct header header;
    memcpy(header.bytes, magic, sizeof magic);
    store_u64(header.bytes + SIZE_AT, shape.size);
    store_u64(header.bytes + COLUMNS_AT, shape.columns);
    memcpy(header.bytes + HEADER_CHECKSUM_AT, name.id, sizeof name.id);
    return header;
}

static struct header header_for(struct shape shape, struct store_name name)
{
    struct header header = checked_bytes(shape, name);
    store_u64(header.bytes + HEADER_CHECKSUM_AT, hash64(header.bytes, sizeof header));
    return header;
}

static struct error *read_header(struct source *parity, uint64_t offset, struct store_name name,
                                 struct shape *shape)
{
    uint8_t bytes[HEADER_SIZE];
    TRY(source_read(parity, offset, bytes, sizeof bytes));
    *shape = (struct shape){load_u64(bytes + SIZE_AT), load_u64(bytes + COLUMNS_AT)};
    const struct header checked = checked_bytes(*shape, name);
    const uint64_t blocks = block_count(shape->size);
    if (checksum_holds((struct bytes){checked.bytes, sizeof checked},
                       load_u64(bytes + HEADER_CHECKSUM_AT)) &&
        blocks <= parity->size / CHECKSUM_SIZE && shape->columns && shape->columns <= blocks &&
        blocks <= shape->columns * MOST_ROWS)
        return NULL;
    return error_new(ERROR_STORAGE, "damaged: its header is not that of this file's parity");
}

/* The header stands at both ends of the file. */
static struct error *read_shape(struct source *parity, struct store_name name, struct shape *shape)
{
    if (parity->size < 2 * HEADER_SIZE)
        return error_new(ERROR_STORAGE, "damaged: it is cut short");
    OWNED(error_free) struct error *error = read_header(parity, 0, name, shape);
    return error ? read_header(parity, parity->size - HEADER_SIZE, name, shape) : NULL;
}

static uint32_t block_checksum(const uint8_t *block, size_t size)
{
    return (uint32_t)hash64(block, size);
}

static void xor_into(uint8_t *sum, const uint8_t *data, size_t size)
{
    typedef uint8_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
    size_t at = 0;
    for (; at + sizeof(lanes) <= size; at += sizeof(lanes))
        *(lanes *)(sum + at) ^= *(const lanes *)(data + at);
    for (; at < size; at++)
        sum[at] ^= data[at];
}

void parity_sum_release(struct parity_sum *sum)
{
    buffer_release(&sum->row);
    buffer_release(&sum->checksums);
}

struct error *parity_sum_add(struct parity_sum *sum, struct bytes bytes)
{
    for (size_t at = 0; at < bytes.size; at += BLOCK) {
        const size_t size = min_u64(BLOCK, bytes.size - at);
        buffer_uint(&sum->checksums, block_checksum(bytes.data + at, size), CHECKSUM_SIZE);
        if (sum->size < MOST_COLUMNS * BLOCK)
            buffer_append(&sum->row, bytes.data + at, size);
        else
            xor_into(sum->row.data + sum->size % (MOST_COLUMNS * BLOCK), bytes.data + at, size);
        TRY(buffer_check(&sum->row));
        sum->size += size;
    }
    return buffer_check(&sum->checksums);
}

struct error *parity_sum_write(struct parity_sum *sum, struct store_name name, struct outfile *out)
{
    const struct shape shape = shape_for(sum->size, name.category);
    const struct header header = header_for(shape, name);
    const size_t size = row_size(shape);
    for (size_t at = size; at < sum->row.size; at += size)
        xor_into(sum->row.data, sum->row.data + at, min_u64(size, sum->row.size - at));
    TRY(outfile_write(out, header.bytes, HEADER_SIZE) ?: outfile_write(out, sum->row.data, size));
    return outfile_write(out, sum->checksums.data, sum->checksums.size)
               ?: outfile_write(out, header.bytes, HEADER_SIZE);
}

/* Computes the parity of a finished file, in any shape, and hands its bytes to `put` in order. */
struct generator {
    struct source *file;
    struct shape shape;
    struct error *(*put)(struct generator *generator, const uint8_t *data, size_t size);
    struct outfile *out;   /* for writing */
    struct source *parity; /* for checking, */
    uint64_t position;     /* and how far that has come */
    struct buffer sum, strip, checksums;
};

static void generator_release(struct generator *generator)
{
    buffer_release(&generator->sum);
    buffer_release(&generator->strip);
    buffer_release(&generator->checksums);
}

/* Adds up the bytes from `start` to `start + size` of every row. */
static struct error *sum_strip(struct generator *generator, uint64_t start, size_t size)
{
    const struct shape shape = generator->shape;
    struct buffer *strip = &generator->strip;
    TRY(buffer_resize(&generator->sum, size));
    memset(generator->sum.data, 0, size);
    for (uint64_t at = start; at < shape.size; at += row_size(shape)) {
        TRY(source_load(generator->file, at, min_u64(size, shape.size - at), strip));
        xor_into(generator->sum.data, strip->data, strip->size);
        for (size_t block = 0; block < strip->size; block += BLOCK)
            store_u32(generator->checksums.data + (at + block) / BLOCK * CHECKSUM_SIZE,
                      block_checksum(strip->data + block, min_u64(BLOCK, strip->size - block)));
    }
    return generator->put(generator, generator->sum.data, size);
}

static struct error *generate(struct generator *generator, struct store_name name)
{
    const struct shape shape = generator->shape;
    struct buffer *checksums = &generator->checksums;
    const struct header header = header_for(shape, name);
    TRY(buffer_resize(checksums, block_count(shape.size) * CHECKSUM_SIZE));
    TRY(generator->put(generator, header.bytes, HEADER_SIZE));
    for (uint64_t start = 0; start < row_size(shape); start += STRIP)
        TRY(sum_strip(generator, start, min_u64(STRIP, row_size(shape) - start)));
    return generator->put(generator, checksums->data, checksums->size)
               ?: generator->put(generator, header.bytes, HEADER_SIZE);
}

static struct error *put_into_file(struct generator *generator, const uint8_t *data, size_t size)
{
    return outfile_write(generator->out, data, size);
}

struct error *parity_write(struct source *file, struct store_name name, struct outfile *out)
{
    SCOPED(generator_release)
    struct generator generator = {file, shape_for(file->size, name.category), put_into_file, out};
    return generate(&generator, name);
}

static struct error *compare(struct generator *generator, const uint8_t *data, size_t size)
{
    TRY(source_load(generator->parity, generator->position, size, &generator->strip));
    const size_t equal = bytes_common_prefix(generator->strip.data, data, size);
    generator->position += equal;
    if (equal == size)
        return NULL;
    return error_new(ERROR_STORAGE, "damaged: byte %" PRIu64 " is wrong", generator->position);
}

struct error *parity_check(struct source *parity, struct source *file, struct store_name name)
{
    SCOPED(generator_release) struct generator generator = {file, .put = compare, .parity = parity};
    TRY(read_shape(parity, name, &generator.shape));
    const uint64_t size =
        2 * HEADER_SIZE + row_size(generator.shape) + block_count(file->size) * CHECKSUM_SIZE;
    if (generator.shape.size != file->size || parity->size != size)
        return error_new(ERROR_STORAGE, "damaged: bytes were lost from it, or added to it");
    return generate(&generator, name);
}

struct mended {
    struct source base;
    struct source *parity, *file;
    struct shape shape;
};

/* A sector that the disk cannot read is only one more bad block, so the reason is dropped. */
static bool try_read(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    OWNED(error_free) struct error *error = source ? source_read(source, offset, data, size) : NULL;
    return source && !error;
}

static bool is_intact(const struct mended *mended, uint64_t start, const uint8_t *block,
                      size_t size)
{
    uint8_t checksum[CHECKSUM_SIZE];
    const uint64_t at = HEADER_SIZE + row_size(mended->shape) + start / BLOCK * CHECKSUM_SIZE;
    return try_read(mended->parity, at, checksum, sizeof checksum) &&
           load_u32(checksum) == block_checksum(block, size);
}

/* A block is the XOR of its column's parity and all the other blocks in that column. */
static bool rebuild(const struct mended *mended, uint64_t start, uint8_t *block, size_t size)
{
    const struct shape shape = mended->shape;
    const uint64_t column = start % row_size(shape);
    if (!try_read(mended->parity, HEADER_SIZE + column, block, size))
        return false;
    for (uint64_t at = column; at < shape.size; at += row_size(shape)) {
        uint8_t other[BLOCK];
        const size_t overlap = at == start ? 0 : min_u64(size, shape.size - at);
        if (overlap && !try_read(mended->file, at, other, overlap))
            return false;
        xor_into(block, other, overlap);
    }
    return true;
}

static struct error *read_block(const struct mended *mended, uint64_t start, uint8_t block[BLOCK])
{
    const size_t size = min_u64(BLOCK, mended->shape.size - start);
    const bool readable = try_read(mended->file, start, block, size);
    if (readable && is_intact(mended, start, block, size))
        return NULL;
    uint8_t rebuilt[BLOCK];
    const bool mends = rebuild(mended, start, rebuilt, size) &&
                       (!readable || is_intact(mended, start, rebuilt, size));
    if (mends)
        memcpy(block, rebuilt, size);
    if (mends || readable)
        return NULL;
    return error_new(ERROR_STORAGE, "damaged: byte %" PRIu64 " is lost", start);
}

static struct error *read_mended(struct source *source, uint64_t offset, uint8_t *data, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        uint8_t block[BLOCK];
        const size_t within = (offset + done) % BLOCK;
        step = min_u64(size - done, BLOCK - within);
        TRY(read_block(CONTAINER_OF(source, struct mended, base), offset + done - within, block));
        memcpy(data + done, block + within, step);
    }
    return NULL;
}

static void destroy_mended(struct source *source)
{
    struct mended *mended = CONTAINER_OF(source, struct mended, base);
    source_close(mended->parity);
    source_close(mended->file);
    free(mended);
}

struct error *parity_mend(struct source **parity, struct source **file, struct store_name name,
                          struct source **opened)
{
    static const struct source_class class = {read_mended, destroy_mended};
    struct shape shape = {0};
    struct mended *mended;
    TRY(read_shape(*parity, name, &shape) ?: ALLOC(&mended, 1));
    mended->base = (struct source){&class, "plain", shape.size};
    mended->parity = TAKE(*parity);
    mended->file = TAKE(*file);
    mended->shape = shape;
    *opened = &mended->base;
    return NULL;
}
