/*
 * The parity file that protects a store file. The store file is cut into blocks and laid out in
 * rows. The parity file holds the XOR of each column, and a checksum of each block, so one bad
 * block in a column can be found and rebuilt. Code has a single row, which makes its parity a
 * second copy. doc/internals/pack-format.md specifies the bytes.
 */
#pragma once

#include "pack/format/frame.h"

#define PARITY_BLOCK KIB(1)

/* The parity of a store file of memory or state, summed up while that file is being written. */
struct parity_sum {
    uint64_t size; /* of the file so far */
    struct buffer row, checksums;
};

void parity_sum_release(struct parity_sum *sum);

/* Adds the file's next bytes, which must be whole blocks unless they are its last. */
struct error *parity_sum_add(struct parity_sum *sum, struct bytes bytes);

/* Writes what parity_write would, and spends the sum. */
struct error *parity_sum_write(struct parity_sum *sum, struct store_name name, struct outfile *out);

/* Writes the parity of `file`, the store file of this name. Does not commit `out`. */
struct error *parity_write(struct source *file, struct store_name name, struct outfile *out);

/* Fails unless every byte of `parity` is right for `file`. */
struct error *parity_check(struct source *parity, struct source *file, struct store_name name);

/*
 * Gives the store file with each bad block rebuilt. Takes over `*parity` and `*file`, which is NULL
 * if the file is lost. A block that cannot be rebuilt is given as it is, so the caller must still
 * check the frames that it reads.
 */
struct error *parity_mend(struct source **parity, struct source **file, struct store_name name,
                          struct source **mended);
