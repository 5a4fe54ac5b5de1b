/*
 * Estimates the wasted space in an archive's store: pieces that no dump uses, and pieces that an
 * older file has too. It reads only the lists of operations, bases and keys, and none of the data.
 */
#pragma once

#include "pack/archive/census.h"

struct wasteful_file {
    struct store_name name;
    uint64_t size, wasted;
};

struct waste {
    uint64_t store_size;
    uint64_t unneeded; /* in files that no member lists, which --gc frees */
    /* Those that are worth rewriting, the most wasteful for its size first. */
    VECTOR(struct wasteful_file) files;
    /* What could not be read on the way: members' paths, and store files. */
    string_list damaged;
    struct store_list suspect;
};

struct error *waste_estimate(const struct census *census, struct waste *waste);
void waste_release(struct waste *waste);

/* About how many bytes --compact would free. */
uint64_t waste_total(const struct waste *waste);

/* Whether much of a store file is coded against the files in `gone`, and so should go with them. */
struct error *waste_follows(const struct store *store, struct store_name name,
                            const struct store_list *gone, bool *follows);
