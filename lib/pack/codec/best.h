/*
 * The smallest and slowest codec for GPU code. Like the fast codec, it predicts each instruction
 * from an earlier instruction with its registers renamed, but here the decoder finds that
 * instruction by itself. An arithmetic coder then codes one bit for an exact hit. For a miss it
 * codes, for each byte, either "as predicted" or the byte's bits.
 */
#pragma once

#include "pack/codec/instruction.h"
#include "pack/codec/part.h"

struct error *best_encode(struct coder *coder, struct code_window window, struct buffer *out);
struct error *best_decode(struct coder *coder, struct cursor *in, struct code_window window);
