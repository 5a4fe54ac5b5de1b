/* Extracts the cubin of the kernel that a dump's summary names. */
#pragma once

#include "base/outfile.h"
#include "dump/dump.h"

/*
 * Writes the cubin as it was built. If the dump has only the relocated cubin, this undoes the
 * relocation as far as it can.
 */
struct error *kernel_cubin_write(struct dump *dump, struct outfile *out);
