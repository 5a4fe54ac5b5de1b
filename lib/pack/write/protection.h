/* Gives store files their parity. */
#pragma once

#include "pack/format/parity.h"
#include "pack/format/store.h"

/* A store file that is being written. */
struct protected_file {
    struct outfile *out;
    struct store_name name;
    struct parity_sum sum;
    uint64_t handed_over; /* how much of the file the disk was told to write */
};

/* Discards the file unless it was committed, and makes `*file` ready for another. */
void protection_release(struct protected_file *file);

/* Takes note of `frame`, which was just appended to the file. */
struct error *protection_follow(struct protected_file *file, struct bytes frame);

/* Commits a finished store file after its parity, so that a kill cannot leave it unprotected. */
struct error *protection_commit(const struct store *store, struct protected_file *file);

/* Writes the parity of a file that is in the store already. Fails if that file is damaged. */
struct error *protection_add(const struct store *store, struct store_name name);

/* Gives `file` the owner, group and mode of `model`, as far as we are allowed to. */
struct error *protection_copy_rights(const struct stat *model, const struct outfile *file);
