/* Parts: the separately compressed runs of bytes that every frame is made of. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define LEVEL_DEFAULT 3
#define LEVEL_BEST 9 /* what goes with the best method for code */
#define LEVEL_MOST 19

/* What one thread needs to encode or decode frames. A zeroed coder is ready. */
struct coder {
    int level;
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
    struct buffer classes, planes; /* for numbers, on which other codecs call */
    struct buffer work[5];         /* for those others */
};

void coder_release(struct coder *coder);

/* About the most that zstd holds at this level. */
size_t coder_memory(int level);

/* What is known of a part's bytes, and so how zstd should spend its time. */
enum texture {
    TEXTURE_ANY,
    TEXTURE_NOISE,  /* nearly random, though long stretches may repeat */
    TEXTURE_SKEWED, /* few values in no order, so that a search for matches only does harm */
};

struct error *part_encode(struct coder *coder, struct bytes plain, enum texture texture,
                          struct buffer *out);

/* Decodes a part of exactly `size` bytes. They land in `room`, unless they can stay in place. */
struct error *part_view(struct coder *coder, struct cursor *in, uint8_t *room, size_t size,
                        const uint8_t **plain);

/* Like part_view, but always writes the bytes to `plain`. */
struct error *part_decode(struct coder *coder, struct cursor *in, uint8_t *plain, size_t size);

/* Opens a part of at most `most` bytes for parsing. */
struct error *part_open(struct coder *coder, struct cursor *in, size_t most, struct buffer *room,
                        struct cursor *plain);

/* For bytes that pass their checksum and still make no sense. */
struct error *error_garbled(const char *what);
