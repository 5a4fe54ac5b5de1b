/* GPU code, as 128-bit instructions. Like any codec, this takes any bytes at all. */
#pragma once

#include "pack/codec/part.h"

/* The most code, and the most history, in one call. */
#define CODE_LARGEST MIB(8)

/* The values are part of the format. */
enum code_method {
    CODE_ZSTD, /* what the others fall back on where they do no better */
    CODE_FAST,
    CODE_BEST,
    CODE_METHOD_COUNT
};

/*
 * Compresses `code` and appends it to `out`. `history` is other code to predict it from, and may be
 * empty. The decoder must be given the same history.
 */
struct error *code_encode(struct coder *coder, enum code_method method, struct bytes history,
                          struct bytes code, struct buffer *out);

struct error *code_decode(struct coder *coder, struct cursor *in, struct bytes history,
                          uint8_t *code, size_t size);
