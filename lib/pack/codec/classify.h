/* Guesses from a sample what memory holds. Integers only, so that every machine guesses alike. */
#pragma once

#include "pack/codec/planes.h"

/* The class that should make the block smallest. Its width divides the block's size. */
enum number_class classify_block(struct bytes block);

/* A relative estimate of the block's compressed size in this class. Needs at least 2 KiB. */
uint32_t classify_cost(struct bytes block, enum number_class class);

/* Whether the bytes are close to random, each taken on its own. */
bool classify_is_noise(struct bytes plane);
