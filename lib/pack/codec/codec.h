/*
 * Codecs rearrange a frame's bytes so that zstd compresses them better. Every codec accepts any
 * bytes, so choosing the wrong codec costs only size. The codecs for code and for differences can
 * also use a history, which works like a dictionary: the decoder must be given the same bytes.
 */
#pragma once

#include "pack/codec/part.h"

/* The values are part of the format. */
enum codec {
    CODEC_PLAIN,
    CODEC_NUMBERS,
    CODEC_ROWS,
    CODEC_HEADERS,
    CODEC_NAMES,
    CODEC_TABLES,
    CODEC_CODE,
    CODEC_DIFFERENCES,
    CODEC_COUNT
};

#define ROWS_WIDEST 8192

/* Bytes that are rows of one sort. Without a stride, they have no known shape. */
struct row_run {
    uint32_t size;
    uint16_t stride; /* a multiple of 4 that divides `size`, up to ROWS_WIDEST; or 0 */
    uint8_t sort;
};

struct codec_input {
    enum codec codec;
    struct bytes bytes;
    const struct row_run *runs; /* for CODEC_ROWS and CODEC_TABLES; they add up to `bytes` */
    size_t run_count;
    struct bytes history;
    bool best; /* for CODEC_CODE: the smaller and slower method */
};

/* Replaces the contents of `stored` with a frame. */
struct error *codec_encode(struct coder *coder, const struct codec_input *input,
                           struct buffer *stored);

struct error *codec_decode(struct coder *coder, struct bytes stored, struct bytes history,
                           uint8_t *plain, size_t size);

typedef struct error *codec_encoder(struct coder *coder, const struct codec_input *input,
                                    struct buffer *out);
typedef struct error *codec_decoder(struct coder *coder, struct cursor *in, uint8_t *plain,
                                    size_t size);

codec_encoder numbers_encode, rows_encode, headers_encode, names_encode;
codec_decoder numbers_decode, rows_decode, headers_decode, names_decode;
