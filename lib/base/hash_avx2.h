/*
 * xxHash compiled for AVX2, on x86-64 only. The static libxxhash has no AVX2 code. The shared
 * library would choose AVX-512, which lowers some processors' clock and slows packing by an eighth.
 */
#pragma once

#include "base/hash.h"

uint64_t hash64_avx2(const void *data, size_t size);
struct hash128 hash128_avx2(const void *data, size_t size);
void digest_add_avx2(void *xxh3_state, const void *data, size_t size);
