/*
 * The codec for the section table. Each header is predicted from the one before it and from the
 * last of its type, and only the fields that differ are written.
 */
#include "pack/codec/codec.h"

#define HEADER_SIZE ((size_t)64)
#define SLOT_COUNT 32
#define LONGEST_RECORD 128

/* The fields that are mispredicted most often come first, so that the mask is usually one byte. */
enum field {
    NAME,
    LINK,
    INFO,
    SIZE,
    ADDRESS,
    OFFSET,
    TYPE,
    FLAGS,
    ALIGNMENT,
    ENTRY_SIZE,
    FIELD_COUNT
};

static const struct {
    uint8_t offset, width;
} places[FIELD_COUNT] = {
    [NAME] = {0, 4},       [TYPE] = {4, 4},        [FLAGS] = {8, 8}, [ADDRESS] = {16, 8},
    [OFFSET] = {24, 8},    [SIZE] = {32, 8},       [LINK] = {40, 4}, [INFO] = {44, 4},
    [ALIGNMENT] = {48, 8}, [ENTRY_SIZE] = {56, 8},
};

struct predictor {
    uint64_t name, end; /* of the previous header */
    uint64_t expected[SLOT_COUNT][FIELD_COUNT];
};

/* The name and the offset count from the previous header's, which makes them repeat too. */
static inline uint64_t origin(const struct predictor *predictor, size_t field)
{
    return field == NAME ? predictor->name : field == OFFSET ? predictor->end : 0;
}

static inline void advance(struct predictor *predictor, uint64_t *expected, const uint8_t *header)
{
    predictor->name = load_u32(header + places[NAME].offset);
    predictor->end =
        load_u64(header + places[OFFSET].offset) + load_u64(header + places[SIZE].offset);
    expected[INFO]++;
}

static void encode_header(struct predictor *predictor, const uint8_t *header,
                          struct buffer *records)
{
    const uint8_t slot = header[places[TYPE].offset] % SLOT_COUNT;
    uint64_t *expected = predictor->expected[slot], surprises[FIELD_COUNT];
    unsigned mask = 0;
#pragma GCC unroll 10
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const uint64_t value = load_uint(header + places[field].offset, places[field].width) -
                               origin(predictor, field);
        surprises[field] = value - expected[field];
        mask |= (unsigned)(value != expected[field]) << field;
        expected[field] = value;
    }
    advance(predictor, expected, header);
    buffer_u8(records, slot);
    buffer_varint(records, mask);
    for (; mask; mask &= mask - 1)
        buffer_signed_varint(records, (int64_t)surprises[__builtin_ctz(mask)]);
}

struct error *headers_encode(struct coder *coder, const struct codec_input *input,
                             struct buffer *out)
{
    struct buffer *records = &coder->work[0];
    struct predictor predictor = {0};
    const struct bytes bytes = input->bytes;
    size_t at = 0;
    for (records->size = 0; at + HEADER_SIZE <= bytes.size; at += HEADER_SIZE)
        encode_header(&predictor, bytes.data + at, records);
    buffer_append(records, bytes.data + at, bytes.size - at);
    return buffer_check(records) ?: part_encode(coder, buffer_bytes(records), TEXTURE_ANY, out);
}

static void decode_header(struct predictor *predictor, struct cursor *records, uint8_t *header)
{
    uint64_t *expected = predictor->expected[cursor_varint_up_to(records, SLOT_COUNT - 1)];
    uint64_t mask = cursor_varint_up_to(records, (1U << FIELD_COUNT) - 1);
    for (; mask; mask &= mask - 1)
        expected[__builtin_ctzll(mask)] += (uint64_t)cursor_signed_varint(records);
#pragma GCC unroll 10
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const uint64_t value = expected[field] + origin(predictor, field);
        if (places[field].width == 4)
            store_u32(header + places[field].offset, (uint32_t)value);
        else
            store_u64(header + places[field].offset, value);
    }
    advance(predictor, expected, header);
}

struct error *headers_decode(struct coder *coder, struct cursor *in, uint8_t *plain, size_t size)
{
    struct predictor predictor = {0};
    struct cursor records;
    const size_t count = size / HEADER_SIZE;
    TRY(part_open(coder, in, (count + 1) * LONGEST_RECORD, &coder->work[0], &records));
    for (size_t i = 0; i < count; i++)
        decode_header(&predictor, &records, plain + i * HEADER_SIZE);
    cursor_copy(&records, plain + count * HEADER_SIZE, size % HEADER_SIZE);
    return cursor_ended_cleanly(&records) ? NULL : error_garbled("a frame of section headers");
}
