#include "buffers/gather.h"

#include "dump/excerpt.h"

/* Strided elements are picked from reads of at most this size. */
#define WINDOW_SIZE KIB(64)

/* Skipping fewer bytes than this for each element is cheaper than another read. */
#define GAP_WORTH_A_READ 32

/* Small enough to stay in a processor's cache. */
#define DENSE_CHUNK_SIZE KIB(256)

bool span_is_captured(const struct dump *dump, struct span span)
{
    for (const struct region *region; (region = dump_region_at(dump, span.start));) {
        const uint64_t end = min_u64(span.end, region_end(region));
        if (!dump_holds(dump, region->bytes, span.start - region->address, end - span.start))
            return false;
        if (end == span.end)
            return true;
        span.start = end;
    }
    return false;
}

static struct error *span_read(const struct dump *dump, struct span span, uint8_t *data)
{
    for (uint64_t address = span.start; address < span.end;) {
        const struct region *region = dump_region_at(dump, address);
        if (!region)
            return error_new(ERROR_ABSENT, "address 0x%" PRIx64 " was not captured", address);
        const uint64_t size = min_u64(span.end, region_end(region)) - address;
        TRY(dump_read_bulk(dump, region->bytes, address - region->address,
                           data + (address - span.start), size));
        address += size;
    }
    return NULL;
}

/* Copies boxes of one tensor, each a range of indexes in every dimension. */
struct gatherer {
    const struct dump *dump;
    struct tensor result; /* the output layout; only its strides are used */
    uint8_t window[WINDOW_SIZE];
};

static void copy_box(const struct gatherer *gatherer, const struct tensor *box, size_t dimension,
                     const uint8_t *from, uint8_t *to)
{
    for (uint64_t i = 0; i < box->shape[dimension]; i++) {
        const uint8_t *next_from = from + (int64_t)i * box->strides[dimension];
        uint8_t *next_to = to + (int64_t)i * gatherer->result.strides[dimension];
        if (dimension + 1 < box->rank)
            copy_box(gatherer, box, dimension + 1, next_from, next_to);
        else
            memcpy(next_to, next_from, box->type->size);
    }
}

static size_t dimension_of_longest_step(const struct tensor *box)
{
    size_t longest = 0;
    for (size_t i = 1; i < box->rank; i++)
        if (box->shape[i] > 1 &&
            (box->shape[longest] == 1 || llabs(box->strides[i]) > llabs(box->strides[longest])))
            longest = i;
    return longest;
}

/* Halves the box until its span is worth reading whole. */
static struct error *gather_box(struct gatherer *gatherer, const struct tensor *box, uint8_t *to)
{
    const struct span span = tensor_span(box);
    if (span_size(span) <=
        min_u64(WINDOW_SIZE, PAGE_BYTES + GAP_WORTH_A_READ * tensor_count(box))) {
        TRY(span_read(gatherer->dump, span, gatherer->window));
        copy_box(gatherer, box, 0, gatherer->window + (box->address - span.start), to);
        return NULL;
    }
    const size_t cut = dimension_of_longest_step(box);
    const uint64_t lower = box->shape[cut] / 2;
    struct tensor half = *box;
    half.shape[cut] = lower;
    TRY(gather_box(gatherer, &half, to));
    half.shape[cut] = box->shape[cut] - lower;
    half.address += lower * (uint64_t)box->strides[cut];
    return gather_box(gatherer, &half, to + lower * (uint64_t)gatherer->result.strides[cut]);
}

/* The largest box of at most `most` consecutive elements that starts with number `first`. */
static struct tensor box_from(const struct tensor *tensor, uint64_t first, uint64_t most)
{
    const struct tensor_index index = tensor_index_of(tensor, first);
    struct tensor box = *tensor;
    box.address = tensor_address_of(tensor, first);
    for (size_t i = tensor->rank; i--;) {
        box.shape[i] = min_u64(tensor->shape[i] - index.at[i], most);
        most = index.at[i] ? 1 : max_u64(most / tensor->shape[i], 1);
    }
    return box;
}

struct error *tensor_read(const struct dump *dump, const struct tensor *tensor, uint64_t first,
                          uint64_t count, uint8_t *data)
{
    const uint64_t size = tensor->type->size;
    if (tensor_is_dense(tensor)) {
        const uint64_t start = tensor->address + first * size;
        return span_read(dump, (struct span){start, start + count * size}, data);
    }
    OWNED(free) struct gatherer *gatherer = NULL;
    TRY(ALLOC(&gatherer, 1));
    gatherer->dump = dump;
    gatherer->result = *tensor;
    tensor_make_dense(&gatherer->result);
    for (uint64_t done = 0; done < count;) {
        const struct tensor box = box_from(tensor, first + done, count - done);
        TRY(gather_box(gatherer, &box, data + done * size));
        done += tensor_count(&box);
    }
    return NULL;
}

/* Each chunk of a transposed tensor takes a read for every column, so its chunks are large. */
uint64_t tensor_elements_per_chunk(const struct tensor *tensor)
{
    return (tensor_is_dense(tensor) ? DENSE_CHUNK_SIZE : TENSOR_CHUNK_MOST) / tensor->type->size;
}
