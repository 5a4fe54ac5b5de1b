/* From any form of dump back to its plain bytes. */
#pragma once

#include "pack/archive/request.h"

/*
 * Writes a sparse file at `path`. A stream needs no scratch space. If a .cudref has lost some of
 * its data, this writes the rest and then fails.
 */
struct error *unpack_dump_to(const char *operand, const char *path,
                             const struct save_request *request, struct pack_warnings *warnings);

/*
 * Reads every byte, and fails if the storage is damaged. If the storage is intact but the dump in
 * it is not, `*problem` says what is wrong.
 */
struct error *unpack_verify(struct source *source, const struct pack_options *options,
                            struct error **problem);
