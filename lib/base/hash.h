/* Content hashes (XXH3), and a map keyed by them. */
#pragma once

#include "base/error.h"

struct hash128 {
    uint64_t low, high;
};

uint64_t hash64(const void *data, size_t size);
struct hash128 hash128(const void *data, size_t size);

/* Folds more bytes into a running hash. The result depends on how the bytes were cut up. */
struct hash128 hash128_chain(struct hash128 before, const void *data, size_t size);

/* Folds in a string; NULL counts as empty. */
struct hash128 hash128_chain_text(struct hash128 before, const char *text);

struct hash128 hash128_chain_number(struct hash128 before, uint64_t number);

static inline bool hash128_equal(struct hash128 a, struct hash128 b)
{
    return a.low == b.low && a.high == b.high;
}

/* A map from 128-bit keys, hashed or not, to indexes. A zeroed map is empty. */
struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

static inline struct hash128 map_key(uint64_t a, uint64_t b)
{
    return (struct hash128){a, b};
}

bool map_get(const struct map *map, struct hash128 key, size_t *value);
struct error *map_put(struct map *map, struct hash128 key, size_t value);
void map_release(struct map *map);

static inline bool map_has(const struct map *map, struct hash128 key)
{
    size_t unused;
    return map_get(map, key, &unused);
}

/* The hash128 of bytes that arrive in pieces. */
struct digest;

struct error *digest_new(struct digest **digest);
void digest_free(struct digest *digest);
DEFINE_OWNED(digest_free, struct digest)

void digest_add(struct digest *digest, const void *data, size_t size);
struct hash128 digest_result(const struct digest *digest);
