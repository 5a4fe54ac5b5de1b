/*
 * The delta codec, for memory that changed a little since an earlier run. Each page is stored
 * either as it is, or as the differences of its 16-bit numbers from the numbers at the same offset
 * of the history.
 */
#pragma once

#include "pack/codec/codec.h"

/* Whether any page seems to be smaller as a difference. */
bool differences_pay(struct bytes history, struct bytes bytes);

codec_encoder differences_encode;
struct error *differences_decode(struct coder *coder, struct cursor *in, struct bytes history,
                                 uint8_t *plain, size_t size);
