/*
 * The parity file that protects a store file. The store file is cut into blocks and laid out in
 * rows. The parity file holds the XOR of each column, and a checksum of each block, so one bad
 * block in a column can be found and rebuilt. Code has a single row, which makes its parity a
 * second copy. doc/internals/pack-format.md specifies the bytes.
 */
#pragma once

#include "pack/format/frame.h"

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
