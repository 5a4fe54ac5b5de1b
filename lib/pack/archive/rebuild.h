/* Puts a damaged or lost store file together again, byte for byte. */
#pragma once

#include "pack/format/store.h"

/*
 * Takes each frame from the first of `stores` that has it intact, in the file itself or by its
 * parity. Writes the file into `stores[0]`, unless some frame is intact nowhere.
 */
struct error *rebuild_file(struct store *const *stores, size_t count, struct store_name name,
                           bool *rebuilt);
